// Which calls acted on the environment, in time order, and what did they return?
// Parameters: run: Run
// Columns: call, activation, agent, tool, args, feedback, reads, writes, error, at
MATCH (r:Run {dig_key: $run}) WHERE r.status <> 'loading'
MATCH (r)-[:HAS_AGENT]->(:Agent)-[:RAN]->(a:Activation)-[:MADE]->(c:Call)
WHERE c.kind = 'environment'
WITH a, c ORDER BY c.at, c.seq
RETURN c.id AS call, a.id AS activation, a.agent AS agent, c.tool AS tool, c.args AS args,
  COLLECT { MATCH (c)-[:RETURNED]->(e) RETURN e.id ORDER BY coalesce(e.index, 0) } AS feedback,
  [(c)-[:READ]->(x) | x.name] AS reads, [(c)-[:WROTE]->(x) | x.name] AS writes,
  c.error AS error, c.at AS at
