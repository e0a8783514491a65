// The counts and measurements of the run r that `diff` compares. Unknown measurements have no row.
CALL (r) {
  MATCH (r)-[:HAS_AGENT]->(g:Agent)
  UNWIND [[g.id, 1], [g.id + ' activations', COUNT { (g)-[:RAN]->() }]] AS entry
  RETURN 'agents' AS aspect, entry[0] AS item, entry[1] AS n
  UNION ALL
  MATCH (r)-[:HAS_TASK]->(t:Task)
  UNWIND ['tasks', 'tasks of kind ' + t.kind, CASE WHEN t.closed THEN 'closed tasks' END] AS item
  RETURN 'tasks' AS aspect, item, 1 AS n
  UNION ALL
  MATCH (e:Evidence) WHERE e.dig_key STARTS WITH r.prefix
    AND (e.verdict IS NOT NULL OR e.outcome IS NULL)
  UNWIND [['tasks', 'evidence'], ['failures', CASE e.verdict WHEN 'fail' THEN 'failed evidence' END]]
    AS entry
  RETURN entry[0] AS aspect, entry[1] AS item, 1 AS n
  UNION ALL
  MATCH (r)-[:HAS_AGENT]->(:Agent)-[:RAN]->(a:Activation {status: 'failed'})
  RETURN 'failures' AS aspect, 'failed activations of ' + a.agent AS item, 1 AS n
  UNION ALL
  MATCH (c:Call) WHERE c.dig_key STARTS WITH r.prefix AND c.error IS NOT NULL
  RETURN 'failures' AS aspect, 'failed ' + c.tool + ' calls' AS item, 1 AS n
  UNION ALL
  RETURN 'failures' AS aspect, 'outcome ' + r.outcome AS item, 1 AS n
  UNION ALL
  UNWIND [
    ['score', 'score', r.score], ['cost', 'calls', r.calls], ['cost', 'cost', r.cost],
    ['cost', 'tokens_in', r.tokens_in], ['cost', 'tokens_out', r.tokens_out],
    ['cost', 'seconds', (r.ended_at.epochMillis - r.at.epochMillis) / 1000.0]
  ] AS entry
  RETURN entry[0] AS aspect, entry[1] AS item, entry[2] AS n
}
WITH aspect, item, n WHERE item IS NOT NULL AND n IS NOT NULL
RETURN aspect, item, sum(n) AS value
