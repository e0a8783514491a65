// Which parts of a split were never finished, closed or joined? It is a warning when others were.
// Parameters: run: Run
// Columns: severity, ids, message, file, line
MATCH (r:Run {dig_key: $run}) WHERE r.status <> 'loading'
MATCH (r)-[:HAS_TASK]->(part)-[:HAS_VERSION]->(v) WHERE v.index = part.versions - 1
WITH r, part, v, head([(part)-[:HAS_VERSION]->({index: 0})<-[:PRODUCED]-(action) | action]) AS split
WHERE split.op = 'split'
WITH r, part, v, split, head([(split)<-[:PERFORMED]-(c) | c]) AS c,
  head([(split)<-[:CONSUMED_BY]-()<-[:HAS_VERSION]-(whole) | whole]) AS whole
WITH r, whole, part, c, CASE
  WHEN v.status = 'cancelled' THEN 'dropped'
  WHEN part.closed OR (split.inferred AND v.status IN ['completed', 'failed'])
    OR EXISTS { (part)-[:HAS_VERSION]->()-[:CONSUMED_BY]->({op: 'join'}) } THEN 'finished'
  WHEN v.frontier THEN 'hanging'
END AS state
ORDER BY part.seq, part.id
WITH r, whole, part.kind AS kind, count(CASE state WHEN 'finished' THEN 1 END) AS finished,
  collect(CASE state WHEN 'hanging' THEN part END) AS parts,
  head(collect(CASE state WHEN 'hanging' THEN c END)) AS c
WHERE parts <> []
// A job may have ended in a transcript that was not loaded; `unfinished_activation` reports that.
RETURN CASE WHEN finished > 0 AND r.status = 'complete' AND coalesce(kind, '') <> 'job'
    THEN 'warning' ELSE 'info' END AS severity,
  [part IN parts | part.id] AS ids,
  '"' + parts[0].name + '"'
    + CASE size(parts) WHEN 1 THEN ' was' ELSE ' and ' + (size(parts) - 1) + ' more were' END
    + ' split off "' + whole.name + '" and never marked finished' AS message,
  c.file AS file, c.line AS line
