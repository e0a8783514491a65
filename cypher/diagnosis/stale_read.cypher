// Who acted on a read that another agent had since overwritten, having heard nothing in between?
// To act is to write, or to make a declared task action or send. Writing over the change is an error.
// Parameters: run: Run
// Columns: severity, ids, message, file, line
MATCH (r:Run {dig_key: $run}) WHERE r.status <> 'loading'
WITH r, [power IN range(23, 0, -1) | toInteger(2 ^ power)] AS strides // for binary searches
MATCH (r)-[:TOUCHED]->(f)<-[touch:READ|WROTE]-(c)<-[:MADE]-(a)<-[:RAN]-(agent)
WITH strides, f, {call: c, seq: c.seq, agent: agent, context: coalesce(a.context, a.agent),
  wrote: type(touch) = 'WROTE'} AS access
ORDER BY access.seq, access.wrote
WITH strides, f, collect(access) AS accesses,
  collect(CASE WHEN access.wrote THEN access END) AS writes
WHERE writes <> []
CALL (strides, accesses, writes) {
  UNWIND accesses AS access
  WITH access.context AS context, collect(access) AS own
  UNWIND range(0, size(own) - 1) AS i
  WITH own[i] AS read, own[i + 1] AS next WHERE NOT read.wrote
  WITH read, next, writes[reduce(n = 0, stride IN strides |
    CASE WHEN writes[n + stride - 1].seq < read.seq THEN n + stride ELSE n END)] AS change
  WHERE change.context <> read.context AND (next IS NULL OR change.seq < next.seq)
  RETURN read, change, next
}
WITH strides, read.agent AS agent,
  collect({resource: f, read: read, change: change, next: next}) AS conflicts
WITH strides, conflicts, COLLECT {
  MATCH (agent)-[:RAN]->(a)-[:MADE]->(c)
  WHERE EXISTS { (c)-[:WROTE]->() } OR EXISTS { (c)-[:PERFORMED]->({inferred: false}) }
    OR EXISTS { (c)-[:SENT {inferred: false}]->() }
  RETURN {call: c, seq: c.seq, context: coalesce(a.context, a.agent)} ORDER BY c.seq
} AS acts, COLLECT {
  MATCH (agent)-[:RAN]->(a)<-[:INPUT_TO]-(e)<-[:RETURNED|SENT]-(c)<-[:MADE]-(other)
  WHERE c.seq < a.seq AND coalesce(other.context, other.agent) <> coalesce(a.context, a.agent)
  WITH a, max(c.seq) AS newest
  RETURN [a.seq, newest] ORDER BY a.seq
} AS receipts
UNWIND conflicts AS conflict
WITH acts, receipts, conflict, conflict.change.seq AS changed,
  reduce(n = 0, stride IN strides |
    CASE WHEN acts[n + stride - 1].seq < conflict.change.seq THEN n + stride ELSE n END) AS i,
  reduce(n = 0, stride IN strides |
    CASE WHEN receipts[n + stride - 1][0] < conflict.change.seq THEN n + stride ELSE n END) AS j
WITH conflict, head([act IN acts[i..i + 8] WHERE act.context = conflict.read.context]) AS act,
  head([receipt IN receipts[j..j + 50] WHERE receipt[1] >= changed | receipt[0]]) AS informed_seq
WITH conflict, informed_seq, act,
  coalesce(conflict.next.wrote AND (informed_seq IS NULL OR conflict.next.seq < informed_seq), false)
    AS is_lost_update
WHERE is_lost_update OR (act IS NOT NULL AND (informed_seq IS NULL OR act.seq < informed_seq)
  AND (conflict.next IS NULL OR act.seq < conflict.next.seq))
WITH conflict, is_lost_update, CASE WHEN is_lost_update THEN conflict.next.call ELSE act.call END AS c
ORDER BY is_lost_update DESC, c.seq
WITH conflict.resource AS f, conflict.read.agent AS agent,
  head(collect([conflict, is_lost_update, c])) AS worst
WITH f, agent, worst[0] AS conflict, worst[1] AS is_lost_update, worst[2] AS c
// Worktrees hold separate copies, and a trace does not say what an agent's next act relied on.
RETURN CASE
    WHEN any(call IN [conflict.read.call, conflict.change.call] WHERE call.args CONTAINS 'worktrees/')
      THEN 'info'
    WHEN is_lost_update THEN 'error' WHEN c.source_id IS NULL THEN 'warning' ELSE 'info'
  END AS severity,
  [f.id, conflict.read.call.id, conflict.change.call.id, c.id] AS ids,
  agent.id + ' read ' + f.id + ', ' + conflict.change.agent.id + ' then changed it, and ' + agent.id
    + CASE WHEN is_lost_update THEN ' wrote it' ELSE ' went on to call ' + c.tool END
    + ' without reading it again' AS message,
  c.file AS file, c.line AS line
