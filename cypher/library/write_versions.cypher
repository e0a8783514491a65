// Add a change's versions, each linked to its predecessor, its cause and the items that it names.
MATCH (l:Library {dig_key: $library})
MATCH (c:Reflection {dig_key: $library + ':' + $change})
WITH l, c, $library + ':' AS prefix
CALL (l, prefix) {
  UNWIND $versions AS row
  MERGE (item:LibraryItem {dig_key: prefix + row.item})
  ON CREATE SET item:$($labels[row.kind]), item.id = row.item, item.name = row.item,
    item.kind = row.kind, item.library = $library
  SET item.status = row.status, item.version = row.number
  MERGE (l)-[:HOLDS]->(item)
}
UNWIND $versions AS row
MATCH (item:LibraryItem {dig_key: prefix + row.item})
CREATE (v:LibraryVersion {dig_key: prefix + row.item + '@' + row.number})
SET v:$($labels[row.kind] + 'Version'), v += row, v.library = $library, v.revision = c.revision,
  v.name = row.item + '@' + row.number
CREATE (v)-[:VERSION_OF]->(item), (v)-[:MADE_BY]->(c)
WITH c, prefix, item, v
CALL (item, v) {
  MATCH (item)-[current:CURRENT]->(previous)
  DELETE current
  CREATE (v)-[:REVISES]->(previous)
}
CREATE (item)-[:CURRENT]->(v)
WITH c, prefix, item, v
CALL (prefix, v) {
  UNWIND coalesce(v.members, []) AS member
  MATCH (agent:LibraryItem {dig_key: prefix + member})
  CREATE (v)-[:INCLUDES]->(agent)
}
CALL (prefix, item, v) {
  MATCH (team:LibraryItem {dig_key: prefix + v.team})
  MATCH (sender:LibraryItem {dig_key: prefix + v.sender})
  MATCH (recipient:LibraryItem {dig_key: prefix + v.recipient})
  MERGE (team)-[:HAS_RULE]->(item)
  MERGE (item)-[:FROM_AGENT]->(sender)
  MERGE (item)-[:TO_AGENT]->(recipient)
}
CALL (prefix, item, v) {
  MATCH (agent:LibraryItem {dig_key: prefix + v.agent})
  MERGE (agent)-[:HAS_SKILL]->(item)
}
MATCH (c)-[:REFLECTED_ON]->(r)
CREATE (v)-[:CITES]->(r)
WITH v, r
UNWIND v.cites AS id
CALL (r, id) {
  MATCH (cited:Call {dig_key: r.prefix + id}) RETURN cited
  UNION ALL
  MATCH (cited:Activation {dig_key: r.prefix + id}) RETURN cited
}
CREATE (v)-[:CITES]->(cited)
