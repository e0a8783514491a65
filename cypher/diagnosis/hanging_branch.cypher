// Which changes to a stale version made a branch that was never joined or closed?
// Parameters: run: Run
// Columns: severity, ids, message, file, line
MATCH (r:Run {dig_key: $run}) WHERE r.status <> 'loading'
MATCH (r)-[:HAS_TASK]->(t {closed: false})-[:HAS_VERSION]->(v {index: 0})
  <-[:PRODUCED]-(action {inferred: false})<-[:PERFORMED]-(c)<-[:MADE]-(a)
WHERE action.op IN ['edit', 'update']
  AND EXISTS { (t)-[:HAS_VERSION]->({frontier: true}) }
  AND NOT EXISTS { (t)-[:HAS_VERSION]->()-[:CONSUMED_BY]->({op: 'join'}) }
WITH r, t, v, action, c, a ORDER BY c.seq
RETURN CASE r.status WHEN 'live' THEN 'info' ELSE 'warning' END AS severity,
  [t.id, v.id] + action.inputs AS ids,
  a.agent + ' changed a stale version of "' + t.name
    + '", and that branch was never joined or closed' AS message,
  c.file AS file, c.line AS line
