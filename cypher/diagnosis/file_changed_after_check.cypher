// Which of the project's files were written after the run's last check, which passed? It is a
// warning when the check had covered one of them and that one is not prose.
// Parameters: run: Run
// Columns: severity, ids, message, file, line
MATCH (r:Run {dig_key: $run}) WHERE r.status <> 'loading'
MATCH (e:Evidence) WHERE e.dig_key STARTS WITH r.prefix AND e.verdict IS NOT NULL
  AND NOT coalesce(e.payload, '') STARTS WITH '{"reaction":'
WITH r, e ORDER BY e.seq DESC, e.verdict LIMIT 1
WITH r, e WHERE e.verdict = 'pass'
MATCH (r)-[:TOUCHED]->(f {kind: 'file'})<-[:WROTE]-(c)
WHERE NOT (e.inferred AND f.id =~ '([/~]|[A-Za-z]:/).*')
WITH e, f, c ORDER BY c.seq
WITH e, f, min(c.seq) <= e.seq AS covered, last(collect(c)) AS c WHERE c.seq > e.seq
WITH e, f, c,
  covered AND NOT f.id =~ '(?i).*[.](md|mdx|rst|txt|adoc)' OR (covered AND NOT e.inferred) AS is_warning
ORDER BY is_warning DESC, c.seq
WITH e, collect(f.id) AS files, collect(c) AS calls, max(is_warning) AS is_warning
RETURN CASE WHEN is_warning THEN 'warning' ELSE 'info' END AS severity,
  [e.id] + files + [c IN calls | c.id] AS ids,
  files[0] + CASE size(files) WHEN 1 THEN ' was' ELSE ' and ' + (size(files) - 1) + ' more were' END
    + ' written after the last passing check (' + e.source + '), and no check followed' AS message,
  calls[0].file AS file, calls[0].line AS line
