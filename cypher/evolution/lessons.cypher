// What was learned from a run? `current` says whether that version is still its item's latest.
// Parameters: run: Run
// Columns: library, change, item, kind, version, status, current, reason, cites, text
MATCH (r:Run {dig_key: $run}) WHERE r.status <> 'loading'
MATCH (r)<-[:REFLECTED_ON]-(c:Reflection)<-[:MADE_BY]-(v)
RETURN v.library AS library, c.id AS change, v.item AS item, v.kind AS kind, v.number AS version,
  v.status AS status, EXISTS { (v)<-[:CURRENT]-() } AS current, v.reason AS reason,
  v.cites AS cites, v.text AS text
ORDER BY library, item, version
