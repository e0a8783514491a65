// Every version of one item, or of all, oldest first.
MATCH (:Library {dig_key: $library})-[:HOLDS]->(item) WHERE $item IS NULL OR item.id = $item
MATCH (item)<-[:VERSION_OF]-(v)
RETURN v.item AS item, v.kind AS kind, v.number AS number, v.status AS status, v.body AS body
ORDER BY item, number
