// Which results had been delivered to an agent, unread, when it gave the final answer? That is the
// last answer to a request or, where tasks are declared, the last join or close.
// Parameters: run: Run
// Columns: severity, ids, message, file, line
MATCH (r:Run {dig_key: $run}) WHERE r.status <> 'loading'
MATCH (action:TaskAction) WHERE action.dig_key STARTS WITH r.prefix
WITH r, action, EXISTS { (action)-[:PRODUCED]->({status: 'answered'}) } AS answers
WHERE answers OR (NOT action.inferred AND action.op IN ['join', 'close'])
WITH r, action ORDER BY answers DESC, action.seq DESC LIMIT 1
MATCH (action)<-[:PERFORMED]-(answer)<-[:MADE]-()<-[:RAN]-(agent)
MATCH (agent)<-[d:DELIVERED_TO {how: 'send', first: true}]-(e)
WHERE d.seq < answer.seq AND d.sender <> agent.id
  AND (d.kind = 'reply' OR (d.kind = 'message' AND NOT d.inferred))
  AND NOT EXISTS { (e)-[:INPUT_TO]->(a {agent: agent.id}) WHERE a.seq < answer.seq }
  AND NOT EXISTS { (e)<-[:RETURNED]-()<-[:MADE]-({agent: agent.id}) }
WITH r, agent, answer, d, e ORDER BY d.seq
// A trace's last answer may be intermediate, with the result still to be received.
RETURN CASE WHEN r.status = 'live' OR d.inferred THEN 'info' ELSE 'warning' END AS severity,
  [e.id, answer.id] AS ids,
  agent.id + ' gave its last answer without reading what ' + d.sender + ' had delivered: "'
    + e.name + '"' AS message,
  answer.file AS file, answer.line AS line
