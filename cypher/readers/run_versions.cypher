// The task versions of the run r, in order.
MATCH (r)-[:HAS_TASK]->()-[:HAS_VERSION]->(v)
OPTIONAL MATCH (v)<-[:PRODUCED]-(x)<-[:PERFORMED]-(c)
RETURN v.id AS id, v.task AS task, v.seq AS seq, x.op AS op, coalesce(x.inputs, []) AS inputs,
  v.name AS name, v.status AS status, c.id AS call, coalesce(x.inferred, false) AS inferred
ORDER BY seq, x.step
