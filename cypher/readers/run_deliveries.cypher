// The sent deliveries of the run r, in record order. `task` is null unless $include_tasks.
// The reader fills in `run`, which would otherwise be transferred once for each delivery.
MATCH (r)-[:HAS_AGENT]->(to:Agent)<-[d:DELIVERED_TO {how: 'send'}]-(e)
CALL (r, d) {
  MATCH (c:Call {dig_key: r.prefix + d.call})<-[:MADE]-(sending)
  RETURN c, sending
}
WITH to, d, e, c, sending ORDER BY d.seq, d.step, d.position
RETURN d.sender AS sender, to.id AS recipient, d.kind AS kind, e.id AS event, d.call AS call,
  sending.id AS activation, null AS run,
  c.at.epochSeconds * 1000000000 + c.at.nanosecond AS timestamp_ns,
  // In order of preference: the task of the delegate's activation, the task that the sending call
  // changed or named, the task that the event describes, and the task of the sender's activation.
  CASE WHEN $include_tasks THEN coalesce(
    CASE WHEN d.kind = 'delegation' AND COUNT { (e)-[:INPUT_TO]->() } < 16
      THEN head([(e)-[:INPUT_TO]->(a WHERE a.agent = to.id) | a.task]) END,
    head([(c)-[:PERFORMED]->(x)-[:PRODUCED]->(v) WHERE x.op <> 'split' | v.task]),
    c.task,
    head([(e)<-[:RETURNED]-()-[:PERFORMED]->(x)<-[:CONSUMED_BY]-(v) WHERE x.op = 'split' | v.task]),
    head([(e)<-[:RETURNED]-()-[:PERFORMED]->(x WHERE x.op <> 'split')-[:PRODUCED]->(v) | v.task]),
    head([(e)<-[:RETURNED]-()-[:ATTACHED]->()-[:ABOUT]->(v) | v.task]),
    sending.task
  ) END AS task
