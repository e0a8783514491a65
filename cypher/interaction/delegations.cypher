// Who delegated or handed off to whom, and how often? Default: all runs, by agent name.
// Parameters: run?: Run
// Columns: sender, recipient, delegations
MATCH (r:Run)
WHERE r.dig_key STARTS WITH coalesce($run, '') AND r.dig_key = coalesce($run, r.dig_key)
  AND r.status <> 'loading'
MATCH (r)-[:HAS_AGENT]->(a)-[sent:SENT_TO]->(b)
WHERE sent.delegations > 0
RETURN a.id AS sender, b.id AS recipient, sum(sent.delegations) AS delegations
ORDER BY delegations DESC, sender, recipient
