// Which versions has no action consumed?
// Parameters: run: Run
// Columns: version, task, goal, state, closed
MATCH (r:Run {dig_key: $run}) WHERE r.status <> 'loading'
MATCH (r)-[:HAS_TASK]->(t:Task)-[:HAS_VERSION]->(v:TaskVersion)
WHERE v.frontier
WITH t, v ORDER BY v.seq, size(v.id), v.id
RETURN v.id AS version, v.task AS task, v.goal AS goal, v.state AS state, t.closed AS closed
