// How many calls, tokens and dollars did each task use? A call counts for the task that it or its
// activation names, else the activation's next task, else its previous one, else a null task.
// Parameters: run: Run
// Columns: task, goal, calls, tokens_in, tokens_out, tokens_cached, cost
MATCH (r:Run {dig_key: $run}) WHERE r.status <> 'loading'
MATCH (r)-[:HAS_AGENT]->(:Agent)-[:RAN]->(a:Activation)
CALL (a) {
  MATCH (a)-[:MADE]->(c:Call)
  WITH c ORDER BY c.index
  RETURN collect(c) AS calls,
  collect([CASE WHEN EXISTS { (c)-[:PERFORMED|ATTACHED]->() } THEN coalesce(
    head([(c)-[:PERFORMED]->(x)<-[:CONSUMED_BY]-(v) WHERE x.op = 'split' | v.task]),
    head([(c)-[:PERFORMED]->()-[:PRODUCED]->(v) | v.task]),
    head([(c)-[:PERFORMED]->()-[:CLOSED]->(t) | t.id]),
    head([(c)-[:ATTACHED]->()-[:ABOUT]->(v) | v.task])
  ) END]) AS worked
}
WITH r, a, calls, worked, [i IN range(0, size(calls) - 1) WHERE worked[i][0] IS NOT NULL] AS stops
// `stops` are the indexes of the calls that act on a task. Each is assigned the calls since the
// previous one, and the last is also assigned the remaining calls.
UNWIND range(0, size(stops)) AS s
WITH r, a, worked[coalesce(stops[s], last(stops))][0] AS nearest,
  CASE s WHEN 0 THEN 0 ELSE stops[s - 1] + 1 END AS first,
  CASE s WHEN size(stops) THEN size(calls) ELSE stops[s] + 1 END AS end, calls, s = size(stops) AS final
UNWIND calls[first..end] + CASE WHEN final THEN [a] ELSE [] END AS work
WITH r, coalesce(work.task, a.task, nearest) AS task,
  count(CASE WHEN work:Call THEN 1 END) AS calls, sum(work.tokens_in) AS tokens_in,
  sum(work.tokens_out) AS tokens_out, sum(work.tokens_cached) AS tokens_cached,
  CASE WHEN count(work.cost) > 0 THEN sum(work.cost) END AS cost
WHERE calls + tokens_in + tokens_out > 0 OR cost IS NOT NULL
OPTIONAL MATCH (t:Task {dig_key: r.prefix + task})-[:HAS_VERSION]->(v:TaskVersion)
USING INDEX SEEK t:Task(dig_key)
WHERE v.index = t.versions - 1
WITH * ORDER BY t.seq, task
RETURN task, v.goal AS goal, calls, tokens_in, tokens_out, tokens_cached, cost
