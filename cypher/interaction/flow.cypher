// Whose events were presented to whom, and how often? Inputs are cumulative, so an event counts
// again in each later activation of its context.
// Parameters: run: Run
// Columns: sender, recipient, presentations
MATCH (r:Run {dig_key: $run}) WHERE r.status <> 'loading'
MATCH (r)-[:HAS_AGENT]->(:Agent)-[:RAN]->(a:Activation)
WITH a.agent AS recipient, a.context AS context, max(a.turn) AS turns, collect(a) AS activations
UNWIND activations AS a
CALL (a, turns) {
  MATCH (a)<-[:INPUT_TO]-()<-[:RETURNED]-()<-[:MADE]-(producer)
  RETURN producer.agent AS sender, CASE WHEN a.cumulative THEN turns - a.turn + 1 ELSE 1 END AS times
  UNION ALL
  RETURN a.agent AS sender, (turns - a.turn) * COUNT { (a)-[:MADE]->()-[:RETURNED]->() } AS times
}
WITH sender, recipient, sum(times) AS presentations
WHERE presentations > 0
RETURN sender, recipient, presentations
ORDER BY presentations DESC, sender, recipient
