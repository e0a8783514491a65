// dig-tag nodes that belong to no run: those of $run and $prefix, or all if both are empty.
CALL () {
  // include read/run_nodes
  RETURN n.run AS run, label
  UNION ALL
  MATCH (n:DigTagManifest) WHERE n.dig_key STARTS WITH $run
  RETURN n.dig_key AS run, 'manifest' AS label
  UNION ALL
  MATCH (n:DigTagSpans) WHERE n.dig_key STARTS WITH $prefix AND NOT n:DigTagPending
  RETURN n.run AS run, 'span' AS label
}
WITH run, label, count(*) AS nodes
WHERE run IS NOT NULL AND NOT EXISTS { MATCH (:Run {dig_key: run}) }
RETURN run, label, nodes
