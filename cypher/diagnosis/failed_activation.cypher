// Which activations failed? It is an error when the agent finished nothing afterwards.
// Parameters: run: Run
// Columns: severity, ids, message, file, line
MATCH (r:Run {dig_key: $run}) WHERE r.status <> 'loading'
MATCH (r)-[:HAS_AGENT]->(agent)-[:RAN]->(a)
WITH r, agent, max(CASE a.status WHEN 'ended' THEN a.end_seq END) AS finished,
  collect(CASE a.status WHEN 'failed' THEN a END) AS failures
UNWIND failures AS a
OPTIONAL MATCH (c:Call {dig_key: r.prefix + a.last_call})
WITH a, c, coalesce(finished > a.end_seq, false) AS recovered ORDER BY a.seq
RETURN CASE WHEN recovered THEN 'warning' ELSE 'error' END AS severity, [a.id] AS ids,
  a.agent + ' failed with ' + a.error_type
    + CASE a.error WHEN '' THEN '' ELSE ': ' + left(a.error, 160) END AS message,
  coalesce(c, a).file AS file, coalesce(c, a).line AS line
