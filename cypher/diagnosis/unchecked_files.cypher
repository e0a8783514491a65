// Were files written in a run that shows no check at all?
// Parameters: run: Run
// Columns: severity, ids, message, file, line
MATCH (r:Run {dig_key: $run}) WHERE r.status <> 'loading'
  AND NOT EXISTS {
    MATCH (e:Evidence) WHERE e.dig_key STARTS WITH r.prefix
      AND NOT coalesce(e.payload, '') STARTS WITH '{"reaction":'
  }
MATCH (r)-[:TOUCHED]->(f {kind: 'file'})<-[:WROTE]-(c)
WITH f, c ORDER BY c.seq
WITH collect(DISTINCT f.id) AS files, head(collect(c)) AS c WHERE files <> []
RETURN 'info' AS severity, files AS ids,
  'No test or other check covers ' + files[0]
    + CASE size(files) WHEN 1 THEN '' ELSE ' and ' + (size(files) - 1) + ' more' END AS message,
  c.file AS file, c.line AS line
