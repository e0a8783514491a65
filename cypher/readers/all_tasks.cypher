// Every task of a run.
MATCH (t:Task) WHERE t.dig_key STARTS WITH $prefix
MATCH (t)-[:HAS_VERSION]->(v) WHERE v.index = t.versions - 1
// include readers/task_return
