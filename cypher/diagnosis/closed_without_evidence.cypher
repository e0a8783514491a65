// Which tasks were closed on the agent's word alone?
// Parameters: run: Run
// Columns: severity, ids, message, file, line
MATCH (r:Run {dig_key: $run}) WHERE r.status <> 'loading'
MATCH (r)-[:HAS_TASK]->(t {closed: true})<-[:CLOSED]-()<-[:PERFORMED]-(c)
WITH t, c ORDER BY c.seq
WITH t, head(collect(c)) AS c
WHERE NOT EXISTS { (t)-[:HAS_VERSION]->()<-[:ABOUT]-() }
  AND NOT EXISTS { (t)-[:HAS_VERSION]->({status: 'cancelled', frontier: true}) }
WITH collect(t) AS tasks, head(collect(c)) AS c WHERE tasks <> []
RETURN 'info' AS severity, [t IN tasks | t.id] AS ids,
  '"' + tasks[0].name + '"'
    + CASE size(tasks) WHEN 1 THEN ' was' ELSE ' and ' + (size(tasks) - 1) + ' more were' END
    + ' closed with no evidence' AS message,
  c.file AS file, c.line AS line
