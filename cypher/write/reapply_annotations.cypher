// Link a run's annotations to their versions, or to the run while a version is missing, and let
// the latest outcome among them override the source's.
MATCH (r:Run {dig_key: $run})
MATCH (e:Evidence) WHERE e.dig_key STARTS WITH $prefix + 'note-' AND e.annotation
OPTIONAL MATCH (v:TaskVersion {dig_key: $prefix + e.target})
WITH r, e, coalesce(v, r) AS target
CALL (e, target) {
  MATCH (e)-[old:ABOUT]->(other) WHERE other <> target
  DELETE old
}
MERGE (e)-[:ABOUT]->(target)
WITH r, e ORDER BY e.seq
WITH r, collect(e) AS annotations
WITH r, annotations, [e IN annotations WHERE e.outcome IS NOT NULL OR e.score IS NOT NULL] AS results
SET r.annotated = true,
  r.annotations = size([e IN annotations WHERE NOT e IN results OR e.target IS NOT NULL]),
  r.outcome = coalesce(last([e IN results WHERE e.outcome IS NOT NULL]).outcome, r.outcome),
  r.score = coalesce(last([e IN results WHERE e.score IS NOT NULL]).score, r.score)
