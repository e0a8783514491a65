// Which tasks are a task's `origin` or `successor`? Each row pairs a consumed version with another
// task produced from it.
// Parameters: run: Run, task: Task
// Columns: relation, op, activation, agent, from_version, from_task, to_task
MATCH (r:Run {dig_key: $run}) WHERE r.status <> 'loading'
MATCH (t:Task {dig_key: r.prefix + $task})-[:HAS_VERSION]->(v:TaskVersion)
CALL (t, v) {
  MATCH (source:TaskVersion)-[:CONSUMED_BY]->(x:TaskAction)-[:PRODUCED]->(v)
  WHERE v.index = 0
  RETURN 'origin' AS relation, x, source, t.id AS to_task
  UNION ALL
  MATCH (v)-[:CONSUMED_BY]->(x:TaskAction)-[:PRODUCED]->(made:TaskVersion)
  WHERE made.task <> t.id
  RETURN 'successor' AS relation, x, v AS source, made.task AS to_task
}
MATCH (x)<-[:PERFORMED]-(:Call)<-[:MADE]-(a:Activation)
WITH relation, x, a, source, to_task ORDER BY x.seq, x.step, source.seq, to_task
RETURN relation, x.op AS op, a.id AS activation, a.agent AS agent, source.id AS from_version,
  source.task AS from_task, to_task
