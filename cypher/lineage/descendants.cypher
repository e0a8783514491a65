// Which versions derive from this version, oldest first?
// Parameters: run: Run, version: TaskVersion
// Columns: version, task
MATCH (r:Run {dig_key: $run}) WHERE r.status <> 'loading'
MATCH (start:TaskVersion {dig_key: r.prefix + $version})
WITH start LIMIT 1
MATCH (start)-[:CONSUMED_BY|PRODUCED*1..]->(v)
WITH DISTINCT v
WHERE v:TaskVersion
WITH v ORDER BY v.seq
RETURN v.id AS version, v.task AS task
