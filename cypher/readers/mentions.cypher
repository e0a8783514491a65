// The calls, injected events and versions of $run that contain any of $patterns. The substring
// test on `literal` avoids most evaluations of the slower `regex`.
MATCH (r:Run {dig_key: $run}) WHERE r.status <> 'loading'
CALL (r) {
  MATCH (r)-[:HAS_AGENT]->()-[:RAN]->()-[:MADE]->(c)
  WHERE $exhaustive OR c.kind <> 'model'
  RETURN 'args' AS field, c AS owner, c AS n, c.args AS text
  UNION ALL
  MATCH (r)-[:HAS_AGENT]->()-[:RAN]->()-[:MADE]->(c) WHERE c.error IS NOT NULL
  RETURN 'result' AS field, c AS owner, c AS n, c.error AS text
  UNION ALL
  MATCH (r)-[:HAS_AGENT]->()-[:RAN]->()-[:MADE]->(c)-[:RETURNED]->(e)
  RETURN 'result' AS field, c AS owner, e AS n, e.payload AS text
  UNION ALL
  MATCH (r)-[:INJECTED]->(e)
  RETURN 'injected' AS field, e AS owner, e AS n, e.payload AS text
  UNION ALL
  MATCH (r)-[:HAS_TASK]->()-[:HAS_VERSION]->(v) WHERE $exhaustive
  RETURN 'version' AS field, v AS owner, v AS n, coalesce(v.state, '') AS text
}
WITH field, owner, n, toLower(text) AS text
WITH field, owner, n, [i IN range(0, size($patterns) - 1)
  WHERE text CONTAINS $patterns[i].literal AND text =~ $patterns[i].regex] AS pattern_indexes
WHERE pattern_indexes <> []
RETURN field, owner.id AS owner, n.id AS node, pattern_indexes
