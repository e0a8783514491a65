// Which action, call, activation and agent produced this version? All are null if it was injected.
// Parameters: run: Run, version: TaskVersion
// Columns: op, call, activation, agent, action, tool, source_id, file, line, inferred
MATCH (r:Run {dig_key: $run}) WHERE r.status <> 'loading'
MATCH (v:TaskVersion {dig_key: r.prefix + $version})
OPTIONAL MATCH (v)<-[:PRODUCED]-(x:TaskAction)<-[:PERFORMED]-(c:Call)<-[:MADE]-(a:Activation)
RETURN x.op AS op, c.id AS call, a.id AS activation, a.agent AS agent, x.id AS action,
  c.tool AS tool, c.source_id AS source_id, c.file AS file, c.line AS line, x.inferred AS inferred
