// The first version made after $call. In order of preference: by its activation for $task, by its
// activation for another task, or by any activation for $task.
MATCH (c:Call {dig_key: $prefix + $call})<-[:MADE]-(a)
CALL (c, a) {
  MATCH (a)-[:MADE]->(later)-[:PERFORMED]->()-[:PRODUCED]->(v) WHERE later.seq > c.seq
  RETURN v, CASE WHEN v.task = $task THEN 0 ELSE 1 END AS rank
  UNION ALL
  MATCH (:Task {dig_key: $prefix + $task})-[:HAS_VERSION]->(v) WHERE v.seq > c.seq
  RETURN v, 2 AS rank
}
RETURN v.id AS id ORDER BY rank, v.seq, id LIMIT 1
