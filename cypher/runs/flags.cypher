// What was anomalous or missing in a run's source?
// Parameters: run: Run
// Columns: kind, id, flag, file, line
MATCH (r:Run {dig_key: $run}) WHERE r.status <> 'loading'
CALL (r) {
  RETURN r AS n, 'run' AS kind
  UNION ALL
  MATCH (r)-[:INJECTED]->(n:Event) RETURN n, 'event' AS kind
  UNION ALL
  MATCH (r)-[:HAS_AGENT]->()-[:RAN]->(n:Activation) RETURN n, 'activation' AS kind
  UNION ALL
  MATCH (r)-[:HAS_AGENT]->()-[:RAN]->()-[:MADE]->(n:Call) RETURN n, 'call' AS kind
}
UNWIND n.flags AS flag
WITH n, kind, flag ORDER BY kind <> 'run', n.seq
RETURN kind, n.id AS id, flag, n.file AS file, n.line AS line
