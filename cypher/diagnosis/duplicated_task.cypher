// Which goals were worked on as separate tasks, by different agents, with neither given up?
// Parameters: run: Run
// Columns: severity, ids, message, file, line
MATCH (r:Run {dig_key: $run}) WHERE r.status <> 'loading'
MATCH (r)-[:HAS_TASK]->(t)-[:HAS_VERSION]->(first {index: 0})
WHERE first.goal IS NOT NULL AND coalesce(t.kind, '') <> 'request'
OPTIONAL MATCH (first)<-[:PRODUCED]-(origin)
WITH t, first, origin WHERE origin IS NULL OR origin.op IN ['open', 'split']
WITH toLower(trim(first.goal)) AS goal, first.rule AS rule, collect([t, origin]) AS identical
WHERE size(identical) > 1
UNWIND identical AS entry
WITH goal, rule, entry[0] AS t, entry[1] AS origin
MATCH (t)-[:HAS_VERSION]->(v)<-[:PRODUCED]-({op: 'update'})<-[:PERFORMED]-(c)<-[:MADE]-(a)
WITH goal, rule, t, origin, v, c, a ORDER BY v.index
WITH goal, rule, t, origin, last(collect({version: v, call: c, agent: a.agent})) AS work
WHERE NOT coalesce(work.version.status, '') IN ['failed', 'cancelled']
  // A trace's job has only a title for a goal; the brief says what the work is.
WITH goal, rule, t, work, coalesce(origin.inferred, false) AS inferred,
  [(origin)<-[:PERFORMED]-()-[:SENT]->(brief) WHERE origin.inferred | brief.payload] AS briefs
ORDER BY t.seq, t.id
WITH goal, rule, briefs, collect({task: t, work: work, inferred: inferred}) AS tasks
UNWIND range(1, size(tasks) - 1) AS i
WITH tasks[i - 1] AS one, tasks[i] AS other
WHERE one.work.agent <> other.work.agent
  AND (NOT other.inferred OR other.task.seq < one.work.call.seq)
RETURN 'warning' AS severity, [one.task.id, other.task.id] AS ids,
  one.work.agent + ' and ' + other.work.agent + ' each did "' + other.task.name
    + '" as a separate task' AS message,
  other.work.call.file AS file, other.work.call.line AS line
