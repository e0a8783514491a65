// The calls with a `seq` from $since to $until, grouped by task, agent, tool and error type.
MATCH (a:Activation) WHERE a.dig_key STARTS WITH $prefix
  AND a.seq <= $until AND coalesce(a.end_seq, $since) >= $since
MATCH (a)-[:MADE]->(c) WHERE $since <= c.seq <= $until
WITH coalesce(c.task, a.task) AS task, a.agent AS agent, c.tool AS tool,
  c.kind <> 'model' AND NOT c.inferred AS is_tool, c.error_type AS error_type,
  count(*) AS call_count, min(c.seq) AS first_seq, max([c.seq, c.id]) AS last
RETURN task, agent, tool, is_tool, error_type, call_count, first_seq, last[0] AS last_seq,
  last[1] AS last_call
