// Which joins took a version that had already been changed, so that the change was left out?
// Parameters: run: Run
// Columns: severity, ids, message, file, line
MATCH (r:Run {dig_key: $run}) WHERE r.status <> 'loading'
MATCH (r)-[:HAS_TASK]->(t)-[:HAS_VERSION]->(v)-[:CONSUMED_BY]->(action)
WITH t, v, action ORDER BY action.seq, action.step
WITH t, v, collect(action) AS uses
WHERE size(uses) > 1
UNWIND uses[1..] AS join
WITH t, v, uses[0] AS first, join WHERE join.op = 'join' AND NOT join.inferred
MATCH (join)<-[:PERFORMED]-(c)<-[:MADE]-(a)
WITH t, v, first, join, c, a ORDER BY c.seq
RETURN CASE WHEN first.op IN ['edit', 'update'] THEN 'warning' ELSE 'info' END AS severity,
  [join.id, v.id] + first.outputs[..1] AS ids,
  a.agent + ' joined ' + v.id + ' of "' + t.name + '", which an earlier ' + first.op
    + ' had replaced with ' + first.outputs[0] AS message,
  c.file AS file, c.line AS line
