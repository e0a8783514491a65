// The tasks in $ids.
UNWIND $ids AS task_id
MATCH (t:Task {dig_key: $prefix + task_id})-[:HAS_VERSION]->(v) WHERE v.index = t.versions - 1
// include readers/task_return
