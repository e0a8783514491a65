// Which agents, teams, rules and skills does a library hold, or did it hold at a snapshot?
// Parameters: library?: string, snapshot?: string
// Columns: item, kind, version, status, text
MATCH (l:Library {dig_key: coalesce($library, 'main')})
OPTIONAL MATCH (l)-[:HAS_SNAPSHOT]->(s:Snapshot {name: $snapshot})
WITH l, CASE WHEN $snapshot IS NULL THEN l.revision ELSE s.revision END AS revision
MATCH (l)-[:HOLDS]->(i)<-[:VERSION_OF]-(v) WHERE v.revision <= revision
WITH i, v ORDER BY v.number DESC
WITH i, head(collect(v)) AS v ORDER BY i.kind, i.id
RETURN i.id AS item, i.kind AS kind, v.number AS version, v.status AS status, v.text AS text
