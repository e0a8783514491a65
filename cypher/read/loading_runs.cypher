// Runs that are being loaded or deleted, or whose writer was killed.
MATCH (r:Run)
WHERE r.dig_key IS NOT NULL AND r.status = 'loading'
RETURN r.dig_key AS run
