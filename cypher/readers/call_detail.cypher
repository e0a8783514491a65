// The call $call, its last returned event, and the versions that it made or attached evidence to.
MATCH (c:Call {dig_key: $prefix + $call})<-[:MADE]-(a)
RETURN
  // include readers/call_columns
  , c.error AS error,
  COLLECT { MATCH (c)-[:RETURNED]->(e) RETURN e.id ORDER BY coalesce(e.index, 0) DESC }[0] AS event,
  COLLECT {
    MATCH (c)-[:PERFORMED]->(x) UNWIND x.outputs AS output RETURN output ORDER BY x.step DESC
  } + [(c)-[:ATTACHED]->(e) WHERE e.target IS NOT NULL | e.target] AS versions,
  head([(c)-[:PERFORMED]->()-[:CLOSED]->(t) | t.id]) AS closed_task
