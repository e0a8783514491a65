// In each run, the written resource f that is the file $path or the commit $commit. A file matches
// by its project-relative path or its absolute path or, if no file does, by the end of its path.
MATCH (r:Run) WHERE r.dig_key IS NOT NULL AND r.status <> 'loading'
  AND ($project IS NULL OR toLower(r.project) CONTAINS toLower($project))
CALL (r) {
  MATCH (r)-[:TOUCHED]->(f)
  WITH f, f.id AS id
  WITH f, id = $path OR r.project + '/' + id = $path OR (id STARTS WITH 'commit:'
    AND (id STARTS WITH $commit OR $commit STARTS WITH id)) AS exact, id
  WHERE (exact OR id ENDS WITH '/' + $path) AND EXISTS { (f)<-[:WROTE]-() }
  RETURN f, exact
}
WITH collect([r, f, exact]) AS candidates, max(exact) AS any_exact
UNWIND candidates AS candidate
WITH candidate[0] AS r, candidate[1] AS f WHERE candidate[2] OR NOT coalesce(any_exact, false)
RETURN r, f, r.id AS run_id, r.project AS project, f.id AS resource,
  CASE f.kind WHEN 'commit' THEN COLLECT {
    MATCH (r)-[:TOUCHED]->({kind: 'file'})<-[:WROTE]-(c) RETURN c.seq ORDER BY c.seq
  } END AS file_write_seqs
