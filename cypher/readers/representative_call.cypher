// The call that represents $action, $activation (its last call that made a version, or else its
// last call) or $event (the call that returned it, or else the first call that had it as input).
// Two of the three keys are null.
CALL () {
  MATCH (:TaskAction {dig_key: $action})<-[:PERFORMED]-(c) RETURN c
  UNION ALL
  MATCH (:Activation {dig_key: $activation})-[:MADE]->(c)
  RETURN c ORDER BY EXISTS { (c)-[:PERFORMED]->()-[:PRODUCED]->() } DESC, c.seq DESC LIMIT 1
  UNION ALL
  MATCH (:Event {dig_key: $event})<-[:RETURNED]-(c) RETURN c
  UNION ALL
  MATCH (:Event {dig_key: $event})-[:INPUT_TO]->()-[:MADE]->(c) RETURN c ORDER BY c.seq LIMIT 1
}
RETURN c.id AS id
