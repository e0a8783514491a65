// Which tasks does a run have, and which are closed? `version` is the latest version.
// Parameters: run: Run
// Columns: task, closed, kind, goal, status, version, versions
MATCH (r:Run {dig_key: $run}) WHERE r.status <> 'loading'
MATCH (r)-[:HAS_TASK]->(t:Task)-[:HAS_VERSION]->(v:TaskVersion)
WHERE v.index = t.versions - 1
WITH t, v ORDER BY t.seq, size(t.id), t.id
RETURN t.id AS task, t.closed AS closed, t.kind AS kind, v.goal AS goal, v.status AS status,
  v.id AS version, t.versions AS versions
