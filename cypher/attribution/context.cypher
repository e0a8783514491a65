// Which events were available to this call? `via` is `input` for its activation's inputs, and
// `returned` for earlier calls' results.
// Parameters: run: Run, call: Call
// Columns: event, via, origin, agent, tool, caption
MATCH (r:Run {dig_key: $run}) WHERE r.status <> 'loading'
MATCH (c:Call {dig_key: r.prefix + $call})<-[:MADE]-(own:Activation)
WITH c, own LIMIT 1
MATCH (own)-[:CONTINUES*0..]->(a)
WITH DISTINCT c, own, a
CALL (c, own, a) {
  MATCH (e:Event)-[:INPUT_TO]->(a)
  RETURN e, 'input' AS via
  UNION ALL
  MATCH (a)-[:MADE]->(earlier:Call)-[:RETURNED]->(e:Event)
  WHERE earlier.seq < c.seq
  RETURN e, CASE a WHEN own THEN 'returned' ELSE 'input' END AS via
}
WITH DISTINCT e, via
OPTIONAL MATCH (e)<-[:RETURNED]-(maker:Call)<-[:MADE]-(producer:Activation)
WITH e, via, maker, producer ORDER BY coalesce(maker.seq, e.seq), coalesce(e.index, 0)
RETURN e.id AS event, via, e.origin AS origin, producer.agent AS agent, maker.tool AS tool,
  e.name AS caption
