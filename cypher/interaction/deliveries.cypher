// Which event reached which agent, and how (`inject`, `route` or `send`)? `pending` means that the
// agent has not yet consumed it.
// Parameters: run: Run
// Columns: event, sender, recipient, how, kind, executor, call, first, pending, inferred, caption
MATCH (r:Run {dig_key: $run}) WHERE r.status <> 'loading'
MATCH (r)-[:HAS_AGENT]->(agent:Agent)<-[d:DELIVERED_TO]-(e:Event)
WITH e, d, agent ORDER BY coalesce(d.seq, d.at.epochSeconds * 1000000000 + d.at.nanosecond),
  d.step, d.position
RETURN e.id AS event, d.sender AS sender, agent.id AS recipient, d.how AS how, d.kind AS kind,
  d.executor AS executor, d.call AS call, d.first AS first,
  EXISTS { (e)-[:PENDING_FOR]->(agent) } AS pending, coalesce(d.inferred, e.inferred, false) AS inferred,
  e.name AS caption
