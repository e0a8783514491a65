// Which calls did an agent make again, unchanged, and see fail in the same way?
// Parameters: run: Run
// Columns: severity, ids, message, file, line
MATCH (r:Run {dig_key: $run}) WHERE r.status <> 'loading'
MATCH (r)-[:HAS_AGENT]->()-[:RAN]->(a)-[:MADE]->(c) WHERE c.error IS NOT NULL
WITH a, c ORDER BY c.seq
WITH a.agent AS agent, c.tool AS tool, c.args AS args, c.error AS error, collect(c) AS calls
WHERE size(calls) > 1
RETURN CASE WHEN size(calls) > 2 THEN 'warning' ELSE 'info' END AS severity,
  [c IN calls | c.id] AS ids,
  agent + ' made the same ' + tool + ' call ' + size(calls) + ' times, and it failed with: '
    + left(CASE error WHEN '' THEN calls[0].error_type ELSE error END, 120) AS message,
  calls[0].file AS file, calls[0].line AS line
