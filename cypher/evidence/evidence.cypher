// What evidence is on exactly this version? Default: all of the run's evidence.
// Parameters: run: Run, version?: TaskVersion
// Columns: evidence, source, payload, verdict, version, inferred, annotation
MATCH (r:Run {dig_key: $run}) WHERE r.status <> 'loading'
CALL (r) {
  MATCH (:TaskVersion {dig_key: r.prefix + $version})<-[:ABOUT]-(e:Evidence)
  WHERE e.dig_key IS NOT NULL
  RETURN e
  UNION ALL
  MATCH (e:Evidence) WHERE e.dig_key STARTS WITH CASE WHEN $version IS NULL THEN r.prefix END
  RETURN e
}
WITH e ORDER BY e.seq, e.id
RETURN e.id AS evidence, e.source AS source, e.payload AS payload, e.verdict AS verdict,
  e.target AS version, e.inferred AS inferred, coalesce(e.annotation, false) AS annotation
