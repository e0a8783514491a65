// Which task versions does a run have, and who produced each? Injected versions have no agent.
// Parameters: run: Run
// Columns: version, task, goal, rule, state, frontier, op, activation, agent, inferred
MATCH (r:Run {dig_key: $run}) WHERE r.status <> 'loading'
MATCH (r)-[:HAS_TASK]->(:Task)-[:HAS_VERSION]->(v:TaskVersion)
OPTIONAL MATCH (v)<-[:PRODUCED]-(x:TaskAction)<-[:PERFORMED]-(:Call)<-[:MADE]-(a:Activation)
WITH v, x, a ORDER BY v.seq, x.step, size(v.id), v.id
RETURN v.id AS version, v.task AS task, v.goal AS goal, v.rule AS rule, v.state AS state,
  v.frontier AS frontier, x.op AS op, a.id AS activation, a.agent AS agent,
  coalesce(x.inferred, false) AS inferred
