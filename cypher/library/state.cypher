// Each item's version at a revision, with counts of the learned runs that used it and that failed.
MATCH (l:Library {dig_key: $library})
WITH l, coalesce($revision, l.revision) AS revision
CALL (l, revision) {
  MATCH (l)-[:HOLDS]->(item)<-[:VERSION_OF]-(v) WHERE v.revision <= revision
  OPTIONAL MATCH (v)<-[used:USED]-(r:Run) WHERE used.counted <= revision
  WITH item, v, count(r) AS runs, count(CASE r.outcome WHEN 'failure' THEN 1 END) AS failures
  ORDER BY v.number DESC
  WITH item, sum(runs) AS total_runs, sum(failures) AS total_failures,
    head(collect(v {.item, .kind, .number, .status, .body, run_count: runs,
      failure_count: failures})) AS latest
  ORDER BY item.id
  RETURN collect(latest {.*, total_run_count: total_runs, total_failure_count: total_failures})
    AS versions
}
RETURN revision, l.frozen AS frozen, l.pool AS pool, versions
