// How did a task change, oldest version first?
// Parameters: run: Run, task: Task
// Columns: version, op, agent, activation, goal, state
MATCH (r:Run {dig_key: $run}) WHERE r.status <> 'loading'
MATCH (:Task {dig_key: r.prefix + $task})-[:HAS_VERSION]->(v:TaskVersion)
OPTIONAL MATCH (v)<-[:PRODUCED]-(x:TaskAction)<-[:PERFORMED]-(:Call)<-[:MADE]-(a:Activation)
WITH v, x, a ORDER BY v.index
RETURN v.id AS version, x.op AS op, a.agent AS agent, a.id AS activation, v.goal AS goal,
  v.state AS state
