// One activation's context: what it continues, its new inputs, and its last 8 calls
WITH $run AS run, $activation AS activation
// include browser/select_run
MATCH (r)-[:HAS_AGENT]->(agent)-[ran:RAN]->(a) WHERE a.id = coalesce(activation, a.id)
WITH agent, ran, a ORDER BY a.calls DESC, a.seq DESC LIMIT 1
RETURN agent, ran, a AS activation, [previous = (a)-[:CONTINUES]->() | previous][..5] AS continues,
  [input = (a)<-[:INPUT_TO]-() | input][..10] AS inputs, COLLECT {
    MATCH made = (a)-[:MADE]->(c)
    WITH made, c ORDER BY c.index DESC LIMIT 8
    RETURN [made, [effect = (c)-[:RETURNED|READ|WROTE|PERFORMED|ATTACHED]->() | effect][..4]]
  } AS calls
