// Fragment: returns a TaskRow for each task t with its latest version v.
MATCH (t)-[:HAS_VERSION]->(first) WHERE first.index = 0
WITH t, v, head([(first)<-[:PRODUCED]-()<-[:CONSUMED_BY]-(source) | source]) AS source
RETURN t.id AS id, t.kind AS kind, t.name AS name, t.closed AS closed, t.seq AS opened_seq,
  source.id AS source_version, source.task AS parent, v.id AS version, v.seq AS version_seq,
  v.status AS status, head([(v)<-[:PRODUCED]-(x) | x.op]) AS op
