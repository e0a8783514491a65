// Lock a run and write to it, unless it has changed since $revision. $last_receipt distinguishes
// it from a recreated run at the same revision. $receipt replaces this writer's $old_receipt.
// Index hints fix the plans in this directory, so that no call waits for replanning.
CYPHER replan=skip
MATCH (r:Run {dig_key: $run}) USING INDEX r:Run(dig_key)
SET r.locked = true REMOVE r.locked
WITH r WHERE r.revision = $revision AND coalesce(last(r.receipts), 0) = $last_receipt
SET r.revision = r.revision + 1, r.status = 'live', r.stored_at = datetime(),
  r.receipts = [x IN coalesce(r.receipts, [])[-1000..] WHERE x <> $old_receipt] + $receipt
WITH r
CALL () {
  UNWIND $lists.released AS row
  MATCH (e:Event {dig_key: row[1]}) USING INDEX e:Event(dig_key)
  MATCH (a:Agent {dig_key: row[0]}) USING INDEX a:Agent(dig_key)
  FOREACH (pending IN [(e)-[link:PENDING_FOR]->(a) | link] | DELETE pending)
}
CALL () {
  // include write/grow
}
CALL () {
  UNWIND $lists.traffic AS row
  MATCH (a:Agent {dig_key: row[0]}) USING INDEX a:Agent(dig_key)
  MATCH (b:Agent {dig_key: row[1]}) USING INDEX b:Agent(dig_key)
  MERGE (a)-[sent:SENT_TO]->(b)
  SET sent.deliveries = coalesce(sent.deliveries, 0) + row[2],
    sent.delegations = coalesce(sent.delegations, 0) + row[3]
}
RETURN found
