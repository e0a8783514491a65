// Which messages were delivered and never read?
// Parameters: run: Run
// Columns: severity, ids, message, file, line
MATCH (r:Run {dig_key: $run}) WHERE r.status <> 'loading'
MATCH (r)-[:HAS_AGENT]->(agent) WHERE EXISTS { (agent)<-[:PENDING_FOR]-() }
CALL (r, agent) {
  MATCH (agent)-[:RAN]->(a) WHERE NOT a.inferred
  OPTIONAL MATCH (c:Call {dig_key: r.prefix + a.last_call})
  RETURN max(coalesce(c.seq, a.seq)) AS active
}
MATCH (agent)<-[:PENDING_FOR]-(e)-[d:DELIVERED_TO {first: true}]->(agent)
OPTIONAL MATCH (sent:Call {dig_key: r.prefix + d.call})
WITH r, e, d, agent, active, coalesce(sent, e) AS located,
  r.format IN ['native', 'dig-tag.v3', 'dig.v2'] AND NOT coalesce(d.inferred, false) AS declared
// In a group chat everything reaches everyone, and that is not a message to each of them.
WHERE declared OR d.kind IN ['delegation', 'handoff', 'reply']
  OR ((sent.kind = 'send' OR e.origin = 'user') AND NOT EXISTS { (e)-[:INPUT_TO]->() })
// A trace may omit the recipient, or end just before a reply is received.
WITH r, e, d, agent, located, declared,
  declared OR (active IS NOT NULL AND (coalesce(d.kind, '') <> 'reply' OR active > d.seq)) AS observed
ORDER BY d.seq, agent.id
RETURN CASE WHEN observed AND r.status = 'complete' THEN 'warning' ELSE 'info' END AS severity,
  [e.id, agent.id] AS ids,
  agent.id + CASE WHEN NOT observed THEN ' is not seen to read'
    WHEN r.status = 'live' THEN ' has not yet read'
    WHEN NOT declared AND d.kind IN ['delegation', 'handoff'] THEN ' never responded to'
    ELSE ' never read' END
    + ' the ' + coalesce(d.kind, 'message') + coalesce(' from ' + d.sender, '')
    + ': "' + e.name + '"' AS message,
  located.file AS file, located.line AS line
