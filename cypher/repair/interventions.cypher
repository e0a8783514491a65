// Where did the user reject a call or interrupt an agent? With no run, in all runs.
// Parameters: run?: Run, project?: string
// Columns: run, at, reaction, agent, tool, task, call, source_id, file, line, evidence, payload
MATCH (r:Run)
WHERE r.dig_key STARTS WITH coalesce($run, '') AND r.dig_key = coalesce($run, r.dig_key)
  AND r.status <> 'loading'
  AND ($project IS NULL OR toLower(r.project) CONTAINS toLower($project))
CALL (r) {
  MATCH (e:Evidence) WHERE e.dig_key STARTS WITH r.prefix
    AND e.source = 'user' AND e.payload STARTS WITH '{"reaction":"'
  RETURN e
}
OPTIONAL MATCH (e)<-[:ATTACHED]-(c)<-[:MADE]-(a)
OPTIONAL MATCH (e)-[:ABOUT]->(v:TaskVersion)
WITH r, e, c, a, v, split(left(e.payload, 300), '"') AS fields ORDER BY e.at DESC, r.id, e.seq DESC
RETURN r.id AS run, e.at AS at, fields[3] AS reaction, a.agent AS agent,
  CASE WHEN fields[5] = 'tool' AND fields[6] = ':' THEN fields[7] END AS tool, v.name AS task,
  c.id AS call, c.source_id AS source_id, coalesce(c, e).file AS file, coalesce(c, e).line AS line,
  e.id AS evidence, e.payload AS payload
