// How many calls, tokens and dollars did each agent use? `cost` is null if not reported.
// Parameters: run: Run
// Columns: agent, activations, calls, failed, tokens_in, tokens_out, tokens_cached, cost
MATCH (r:Run {dig_key: $run}) WHERE r.status <> 'loading'
MATCH (r)-[:HAS_AGENT]->(agent:Agent)
CALL (agent) {
  MATCH (agent)-[:RAN]->(:Activation)-[:MADE*0..1]->(work)
  RETURN count(CASE WHEN work:Activation THEN 1 END) AS activations,
    count(CASE WHEN work:Call THEN 1 END) AS calls,
    count(CASE WHEN work:Call THEN work.error_type END) AS failed,
    sum(work.tokens_in) AS tokens_in, sum(work.tokens_out) AS tokens_out,
    sum(work.tokens_cached) AS tokens_cached,
    CASE WHEN count(work.cost) > 0 THEN sum(work.cost) END AS cost
}
WITH * ORDER BY agent.seq
RETURN agent.id AS agent, activations, calls, failed, tokens_in, tokens_out, tokens_cached, cost
