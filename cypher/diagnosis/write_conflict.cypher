// Which resources did two agents write in turn, the second unaware of the first? It is aware if it
// read the resource in between, or took in anything sent after the first had next spoken.
// Parameters: run: Run
// Columns: severity, ids, message, file, line
MATCH (r:Run {dig_key: $run}) WHERE r.status <> 'loading'
WITH r, [power IN range(23, 0, -1) | toInteger(2 ^ power)] AS strides // for binary searches
MATCH (r)-[:TOUCHED]->(f)<-[touch:READ|WROTE]-(c)<-[:MADE]-(a)<-[:RAN]-(agent)
WITH strides, f, c, agent, coalesce(a.context, a.agent) AS context, type(touch) = 'WROTE' AS wrote
ORDER BY c.seq, wrote
WITH strides, f, context, collect({call: c, agent: agent, context: context, wrote: wrote}) AS own
UNWIND range(0, size(own) - 1) AS i
WITH strides, f, own[i] AS write,
  CASE i WHEN 0 THEN -1 ELSE own[i - 1].call.seq END AS last_access_seq
WHERE write.wrote
WITH strides, f, write {.*, last_access_seq: last_access_seq} AS write ORDER BY write.call.seq
WITH strides, f, collect(write) AS writes
UNWIND range(1, size(writes) - 1) AS i
WITH strides, f, writes[i - 1] AS first, writes[i] AS second
WHERE second.last_access_seq < first.call.seq
WITH strides, first.agent AS agent, collect({resource: f, first: first, second: second}) AS pairs
WITH strides, pairs, COLLECT {
  MATCH (agent)-[:RAN]->(own)-[:MADE]->(c)
  WHERE EXISTS { (c)-[:SENT]->() } OR EXISTS {
    (c)-[:RETURNED]->()-[:INPUT_TO]->(a)
    WHERE coalesce(a.context, a.agent) <> coalesce(own.context, own.agent)
  }
  RETURN c.seq ORDER BY c.seq
} AS send_seqs
UNWIND pairs AS pair
WITH strides, pair, send_seqs[reduce(n = 0, stride IN strides |
  CASE WHEN send_seqs[n + stride - 1] < pair.first.call.seq THEN n + stride ELSE n END)]
  AS announced_seq
WITH strides, pair.second.agent AS agent, collect(pair {.*, announced_seq: announced_seq}) AS pairs
WITH strides, pairs, COLLECT {
  MATCH (agent)-[:RAN]->(a)<-[:INPUT_TO]-(e)<-[:RETURNED|SENT]-(c)<-[:MADE]-(other)
  WHERE c.seq < a.seq AND coalesce(other.context, other.agent) <> coalesce(a.context, a.agent)
  WITH a, max(c.seq) AS newest
  RETURN [a.seq, newest] ORDER BY a.seq
} AS receipts
UNWIND pairs AS pair
WITH receipts, pair, reduce(n = 0, stride IN strides |
  CASE WHEN receipts[n + stride - 1][0] < pair.announced_seq THEN n + stride ELSE n END) AS next
WHERE pair.announced_seq IS NULL
  OR none(receipt IN receipts[next..next + 50]
    WHERE receipt[0] < pair.second.call.seq AND receipt[1] >= pair.announced_seq)
WITH pair ORDER BY pair.second.call.seq
WITH pair.resource AS f, collect(pair) AS conflicts
WITH f, size(conflicts) AS times, conflicts[0].first AS first, conflicts[0].second AS second
// Worktrees hold separate copies.
RETURN CASE WHEN any(write IN [first, second] WHERE write.call.args CONTAINS 'worktrees/')
    THEN 'info' ELSE 'warning' END AS severity,
  [f.id, first.call.id, second.call.id] AS ids,
  second.agent.id + ' wrote ' + f.id + ' after '
    + CASE first.agent WHEN second.agent THEN 'another ' ELSE '' END + first.agent.id
    + ' had, without reading it or hearing of that'
    + CASE times WHEN 1 THEN '' ELSE ' (the first of ' + times + ' such writes)' END AS message,
  second.call.file AS file, second.call.line AS line
