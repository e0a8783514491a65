// The task actions of the run r, in order, each with its call.
MATCH (x:TaskAction)<-[:PERFORMED]-(c) WHERE x.dig_key STARTS WITH r.prefix
RETURN c.id AS call, x.op AS op, x.inputs AS inputs, x.outputs AS outputs,
  head([(x)-[:CLOSED]->(t) | t.id]) AS closed_task
ORDER BY x.seq, x.step
