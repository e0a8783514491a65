// Which calls did a run's agents make, in order?
// Parameters: run: Run
// Columns: call, activation, agent, index, tool, kind, source_id, task, error, inferred, file, line
MATCH (r:Run {dig_key: $run}) WHERE r.status <> 'loading'
MATCH (r)-[:HAS_AGENT]->(:Agent)-[:RAN]->(a:Activation)-[:MADE]->(c:Call)
WITH a, c ORDER BY c.seq
RETURN c.id AS call, a.id AS activation, a.agent AS agent, c.index AS index, c.tool AS tool,
  c.kind AS kind, c.source_id AS source_id, coalesce(c.task, a.task) AS task,
  c.error AS error, c.inferred AS inferred, c.file AS file, c.line AS line
