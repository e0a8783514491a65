// The usage of each call of the run r, in order of completion. A row with a null `call` has the
// usage that an activation reported in addition to that of its calls.
MATCH (r)-[:HAS_AGENT]->(:Agent)-[:RAN]->(a:Activation)-[:MADE*0..1]->(n)
WHERE n <> a OR coalesce(a.tokens_in, a.tokens_out, a.cost) IS NOT NULL
RETURN CASE WHEN n <> a THEN n.id END AS call, a.id AS activation, a.agent AS agent,
  coalesce(n.end_seq, n.seq) AS seq, n.tool AS tool, n.kind AS kind,
  coalesce(n.task, a.task) AS task, n.error IS NOT NULL AS failed, n.tokens_in AS tokens_in,
  n.tokens_out AS tokens_out, n.cost AS cost
ORDER BY seq
