// The state of each task of the run r at each of its versions, in order.
MATCH (r)-[:HAS_TASK]->(t:Task)-[:HAS_VERSION]->(v:TaskVersion)
RETURN v.id AS id, t.id AS task, v.seq AS seq, v.name AS name, v.status AS status,
  t.kind AS task_kind, t.closed AS task_closed
ORDER BY seq, v.index
