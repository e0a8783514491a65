// Which agents ended up waiting on each other, with the work unfinished? An agent waits on another
// when its delegation got no answer, or when its last act was a message that lies unread. All wait
// when each one's last call was to a tool named `wait`.
// Parameters: run: Run
// Columns: severity, ids, message, file, line
MATCH (r:Run {dig_key: $run}) WHERE r.status <> 'loading'
  AND NOT EXISTS { (r)-[:HAS_TASK]->()-[:HAS_VERSION]->({status: 'answered', frontier: true}) }
  AND (r.versions = 0 OR EXISTS { (r)-[:HAS_TASK]->({closed: false}) })
CALL (r) {
  MATCH (r)-[:HAS_AGENT]->(agent)-[:RAN]->(a) WHERE a.last_call IS NOT NULL
  WITH r, agent, a ORDER BY a.seq
  WITH r, agent, last(collect(a)) AS a
  MATCH (c:Call {dig_key: r.prefix + a.last_call}) USING INDEX SEEK c:Call(dig_key)
  RETURN collect({agent: agent, activation: a, call: c,
    idle: c.tool =~ '(?i)(a?wait|receive)([_ -].*)?'}) AS last_calls
}
CALL (r, last_calls) {
  CALL (r, last_calls) {
    MATCH (r)-[:HAS_AGENT]->(to)<-[d:DELIVERED_TO {how: 'send'}]-()
    WITH to.id AS to, d, d.kind = 'delegation' AS is_request
    WITH CASE WHEN is_request THEN [d.sender, to] ELSE [to, d.sender] END AS pair,
      max(CASE WHEN is_request THEN d.seq END) AS request_seq,
      max(CASE WHEN NOT is_request THEN d.seq END) AS reply_seq
    WHERE request_seq > coalesce(reply_seq, -1)
    RETURN pair
    UNION
    UNWIND last_calls AS latest
    WITH latest, latest.activation AS a
    MATCH (a)-[:MADE]->(c)-[sent:SENT {inferred: false}]->(e)-[:PENDING_FOR]->(to)
    WHERE sent.kind <> 'reply' AND to.id IN sent.to
    RETURN [a.agent, to.id] AS pair
  }
  MATCH (from:Agent {dig_key: r.prefix + pair[0]}) USING INDEX SEEK from:Agent(dig_key)
  MATCH (to:Agent {dig_key: r.prefix + pair[1]}) USING INDEX SEEK to:Agent(dig_key)
  MATCH (from)-[wait:SENT_TO]->(to) WHERE from <> to
  RETURN collect(wait) AS waits, collect(DISTINCT from) AS waiting, collect(DISTINCT to) AS awaited
}
CALL (waits, waiting, awaited) {
  UNWIND waits AS wait
  WITH waits, startNode(wait) AS from, endNode(wait) AS to WHERE to IN waiting AND from IN awaited
  MATCH back = shortestPath((to)-[:SENT_TO*]->(from))
  WHERE all(step IN relationships(back) WHERE step IN waits)
  WITH DISTINCT from ORDER BY from.id
  RETURN collect(from.id) AS cycle
}
WITH r, last_calls, CASE WHEN cycle = [] AND all(latest IN last_calls WHERE latest.idle)
  THEN [latest IN last_calls | latest.agent.id] ELSE cycle END AS agents
WHERE size(agents) > 1
WITH r, agents, head([latest IN last_calls WHERE latest.agent.id = agents[0] | latest.call]) AS c
RETURN CASE r.status WHEN 'live' THEN 'warning' ELSE 'error' END AS severity, agents AS ids,
  reduce(names = agents[0], name IN agents[1..8] | names + ', ' + name)
    + CASE WHEN size(agents) > 8 THEN ' and others' ELSE '' END
    + ' are waiting on each other, and the work is unfinished' AS message,
  c.file AS file, c.line AS line
