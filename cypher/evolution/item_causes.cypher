// Why does a rule, team, skill or agent exist, and why did it change? `cites` are the handoffs,
// calls and activations of `run` that were given as the reason.
// Parameters: item?: LibraryItem, library?: string
// Columns: item, kind, version, status, change, cause, at, reason, run, run_deleted, run_outcome,
//   cites, text
MATCH (:Library {dig_key: coalesce($library, 'main')})-[:HOLDS]->(i)
WHERE $item IS NULL OR i.id = $item
MATCH (i)<-[:VERSION_OF]-(v)-[:MADE_BY]->(c)
OPTIONAL MATCH (v)-[:CITES]->(r:Run)
WITH v, c, r ORDER BY v.item, v.number
RETURN v.item AS item, v.kind AS kind, v.number AS version, v.status AS status, c.id AS change,
  c.kind AS cause, c.at AS at, v.reason AS reason, c.run AS run,
  c.run IS NOT NULL AND r IS NULL AS run_deleted, r.outcome AS run_outcome, v.cites AS cites,
  v.text AS text
