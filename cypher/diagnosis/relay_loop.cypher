// Which events came back to an agent, who sent them the same way again?
// Parameters: run: Run
// Columns: severity, ids, message, file, line
MATCH (r:Run {dig_key: $run}) WHERE r.status <> 'loading'
MATCH (r)-[:HAS_AGENT]->(to)<-[d:DELIVERED_TO {how: 'send'}]-(e)
WITH r, e, d.sender AS sender, to, min(d.seq) AS first, max(d.seq) AS last, count(*) AS relay_count
WHERE CASE WHEN first < last THEN EXISTS { // AND would search a broadcast once for each recipient
  (e)-[back:DELIVERED_TO {how: 'send'}]->({id: sender}) WHERE first <= back.seq < last
} END
WITH e, sender, relay_count, first ORDER BY first
WITH e, collect(DISTINCT sender) AS agents, max(relay_count) AS relay_count
OPTIONAL MATCH (e)<-[:RETURNED]-(c)
RETURN 'warning' AS severity, [e.id] + agents AS ids,
  '"' + e.name + '" kept coming back to ' + agents[0] + ': it was relayed the same way '
    + relay_count + ' times' AS message,
  coalesce(c, e).file AS file, coalesce(c, e).line AS line
