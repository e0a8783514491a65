// A run's evidence. Equal evidence is stored once, so it is dated by the last call to attach it.
MATCH (e:Evidence) WHERE e.dig_key STARTS WITH $prefix
OPTIONAL MATCH (e)<-[:ATTACHED]-(c)<-[:MADE]-(a)
WITH e, max([coalesce(c.seq, e.seq), a.agent, coalesce(c.file, e.file), coalesce(c.line, e.line)])
  AS last
RETURN last[0] AS seq, last[1] AS agent, last[2] AS file, last[3] AS line, e.payload AS payload,
  head([(e)-[:ABOUT]->(v) | v.task]) AS task,
  // include readers/evidence_columns
