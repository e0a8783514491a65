// A fragment: the event e, its producer, its first delivery to $agent, and the activations of
// $agent that have it as an input.
CALL (e) {
  WITH e AS n
  RETURN
    // include read/properties
    AS event
}
RETURN event,
  head(COLLECT {
    MATCH (e)<-[:RETURNED]-(:Call)<-[:MADE]-(n:Activation)
    RETURN
      // include read/properties
  }) AS producer,
  COLLECT {
    MATCH (e)-[:INPUT_TO]->(n:Activation) WHERE n.agent = $agent
    RETURN
      // include read/properties
  } AS presentations,
  head(COLLECT {
    MATCH (e)-[d:DELIVERED_TO]->(a) WHERE d.first AND a.id = $agent
    RETURN d {.how, .sender, .kind}
  }) AS arrival
