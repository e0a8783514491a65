// Which files, commits and other resources did each agent read and write?
// Parameters: run: Run
// Columns: resource, kind, reads, writes, readers, writers
MATCH (r:Run {dig_key: $run}) WHERE r.status <> 'loading'
MATCH (r)-[:TOUCHED]->(x:Resource)<-[touch:READ|WROTE]-(:Call)<-[:MADE]-(a:Activation)
WITH x, CASE type(touch) WHEN 'READ' THEN a.agent END AS reader,
  CASE type(touch) WHEN 'WROTE' THEN a.agent END AS writer
RETURN x.name AS resource, x.kind AS kind, count(reader) AS reads, count(writer) AS writes,
  collect(DISTINCT reader) AS readers, collect(DISTINCT writer) AS writers
ORDER BY resource
