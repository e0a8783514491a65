// Every tag that a visible run has.
MATCH (r:Run) WHERE r.dig_key IS NOT NULL AND r.status <> 'loading'
UNWIND r.tags AS tag
RETURN DISTINCT tag ORDER BY tag
