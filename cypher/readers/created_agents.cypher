// The agents that were created during one of $runs. A loader adds an agent when it first appears,
// so a late addition or a fresh context counts only if the first send to it was not inferred.
UNWIND $runs AS run
MATCH (r:Run {dig_key: run}) WHERE r.status <> 'loading'
CALL (r) {
  MATCH (r)-[:HAS_AGENT]->(:Agent)-[:RAN]->(a)
  RETURN min(a.seq) AS first_seq
}
MATCH (r)-[:HAS_AGENT]->(agent:Agent)
CALL (r, agent) {
  MATCH (agent)<-[d:DELIVERED_TO {how: 'send'}]-()
  WITH d ORDER BY d.seq LIMIT 1
  MATCH (c:Call {dig_key: r.prefix + d.call})<-[:MADE]-(sender)
  RETURN d, c, sender
}
WITH sender, collect({
  agent: agent.id,
  created: d.kind = 'delegation' AND c.tool IN ['Task', 'Agent']
    OR NOT d.inferred AND (agent.seq > first_seq
      OR COUNT { (agent)-[:RAN]->(a WHERE a.context = a.id) } > 1)
}) AS recipients
WITH recipients, EXISTS {
  (sender)-[:MADE]->(c WHERE c.tool =~ '(?i).*(spawn|create_?(sub_?)?(agent|worker)).*')
} AS spawned
UNWIND recipients AS recipient
WITH recipient WHERE spawned OR recipient.created
RETURN DISTINCT recipient.agent AS id
