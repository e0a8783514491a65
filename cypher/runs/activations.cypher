// When was each agent active, and how did each activation end?
// Parameters: run: Run
// Columns: activation, agent, context, status, calls, task, error, started, ended, source_id
MATCH (r:Run {dig_key: $run}) WHERE r.status <> 'loading'
MATCH (r)-[:HAS_AGENT]->(:Agent)-[:RAN]->(a:Activation)
WITH a ORDER BY a.seq
RETURN a.id AS activation, a.agent AS agent, a.context AS context, a.status AS status,
  a.calls AS calls, a.task AS task, a.error AS error, a.at AS started, a.ended_at AS ended,
  a.source_id AS source_id
