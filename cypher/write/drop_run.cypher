// Delete a hidden run's own node and manifest once its graph is gone. Spans are source data, so
// they stay, and are marked for the graph to be derived again.
CALL () {
  MATCH (n:DigTagSpans) WHERE n.dig_key STARTS WITH $prefix AND NOT n:DigTagPending
  SET n:DigTagPending, n.due = 0
}
CALL () {
  MATCH (n:DigTagManifest {dig_key: $run}) RETURN n
  UNION ALL
  MATCH (n:Run {dig_key: $run}) RETURN n
}
DETACH DELETE n
