// The events that an agent has not read, in order of arrival.
CYPHER replan=skip
MATCH (to:Agent {dig_key: $key}) USING INDEX to:Agent(dig_key)
MATCH (to)<-[:PENDING_FOR]-(e:Event)
CALL (e, to) {
  MATCH (e)-[d:DELIVERED_TO]->(to) WHERE d.first
  RETURN d.seq AS seq, d.step AS step
}
WITH e ORDER BY seq, step
// include live/event
