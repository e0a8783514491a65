// Add and remove a locked run's tags.
MATCH (r:Run {dig_key: $run})
WITH r, [tag IN coalesce(r.tags, []) WHERE NOT tag IN $remove] AS kept
SET r.tags = kept + [tag IN $add WHERE NOT tag IN kept]
RETURN r.tags AS tags
