// Create nodes, set properties and link them. Rows name a node by its position in `nodes`, which
// is far cheaper than matching it by key. Times arrive as nanoseconds, which the driver packs fast.
// The lists come in one map, since Neo4j plans anew for each combination of list parameters' sizes.
// include read/known
CALL () {
  UNWIND $lists.created AS label
  CREATE (n:$(label))
  RETURN collect(n) AS created
}
WITH created + reverse(known) AS nodes, size(known) AS found
WHERE found = size($lists.known)
CALL (nodes) {
  UNWIND $lists.properties AS row
  WITH nodes[row[0]] AS n, row[1] AS properties, row[2] AS at, row[3] AS ended
  SET n += properties,
    n.at = CASE WHEN at IS NOT NULL THEN datetime.fromepoch(at / 1000000000, at % 1000000000) END,
    n.ended_at = CASE WHEN ended IS NOT NULL
      THEN datetime.fromepoch(ended / 1000000000, ended % 1000000000) END
}
CALL (nodes) {
  UNWIND $lists.links AS row
  WITH nodes[row[0]] AS a, nodes[row[1]] AS b, row[2] AS type
  CREATE (a)-[:$(type)]->(b)
}
CALL (nodes) {
  UNWIND $lists.detailed AS row
  WITH nodes[row[0]] AS a, nodes[row[1]] AS b, row[2] AS type, row[3] AS properties, row[4] AS at
  CREATE (a)-[link:$(type)]->(b)
  SET link += properties,
    link.at = CASE WHEN at IS NOT NULL THEN datetime.fromepoch(at / 1000000000, at % 1000000000) END
}
RETURN found
