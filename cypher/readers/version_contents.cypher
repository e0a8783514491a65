// The content of each version in $ids, and the call that made it.
UNWIND $ids AS id
MATCH (v:TaskVersion {dig_key: $prefix + id})
OPTIONAL MATCH (v)<-[:PRODUCED]-(x)<-[:PERFORMED]-(c)<-[:MADE]-(a)
RETURN id, v.goal AS goal, v.rule AS rule, v.state AS state, v.status AS status,
  coalesce(x.inferred, false) AS inferred, a.agent AS agent, a.id AS activation, c.id AS call,
  c.file AS file, c.line AS line
