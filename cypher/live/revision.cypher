// A run's revision, which every write increments.
MATCH (r:Run {dig_key: $run})
RETURN r.revision AS revision
