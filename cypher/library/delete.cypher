// Delete a library with its history. Its runs are not deleted.
MATCH (l:Library {dig_key: $library})
CALL (l) {
  MATCH (l)-[:HOLDS]->()<-[:VERSION_OF]-(n) RETURN n
  UNION
  MATCH (l)-[:HOLDS|HAS_SNAPSHOT|CHANGES]-(n) RETURN n
  UNION
  RETURN l AS n
}
WITH n WHERE n.dig_key IS NOT NULL
DETACH DELETE n
