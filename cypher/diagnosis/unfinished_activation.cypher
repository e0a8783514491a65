// Which activations never ended?
// Parameters: run: Run
// Columns: severity, ids, message, file, line
MATCH (r:Run {dig_key: $run}) WHERE r.status <> 'loading'
MATCH (r)-[:HAS_AGENT]->()-[:RAN]->(a {status: 'open'})
OPTIONAL MATCH (c:Call {dig_key: r.prefix + a.last_call})
OPTIONAL MATCH (first:Activation {dig_key: r.prefix + a.context})
// An inferred context stands for work that the source does not show.
WITH r, a, c, coalesce(first, a).inferred AS unseen ORDER BY a.seq
RETURN CASE WHEN unseen OR r.status = 'live' THEN 'info' ELSE 'warning' END AS severity,
  [a.id] AS ids,
  a.agent + CASE WHEN r.status = 'live' THEN ' is still working'
    WHEN unseen THEN ' was given work, and the source does not show how it ended'
    ELSE ' had not finished when the record ends' END
    + coalesce('; its last call was ' + c.tool, '') AS message,
  coalesce(c, a).file AS file, coalesce(c, a).line AS line
