// The first few visible runs whose id starts with $id_prefix. An exact match sorts first.
MATCH (r:Run)
WHERE r.dig_key STARTS WITH $id_prefix AND r.status <> 'loading'
WITH r ORDER BY r.dig_key LIMIT 4
// include read/run_state
