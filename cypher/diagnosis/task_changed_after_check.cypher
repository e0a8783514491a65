// Which tasks were changed after their last check, which passed? A new status or owner is not a
// change, and nor is a trace's report of its result.
// Parameters: run: Run
// Columns: severity, ids, message, file, line
MATCH (r:Run {dig_key: $run}) WHERE r.status <> 'loading'
MATCH (r)-[:HAS_TASK]->(t)-[:HAS_VERSION]->(v)<-[:ABOUT]-(e)
WITH t, v, e ORDER BY v.index, e.verdict IS NOT NULL, e.seq
WITH t, last(collect([v, e])) AS checked
WITH t, checked[0] AS passed, checked[1] AS e WHERE e.verdict = 'pass'
MATCH (t)-[:HAS_VERSION]->(v)<-[:PRODUCED]-(action {inferred: false})<-[:PERFORMED]-(c)<-[:MADE]-(a)
WHERE v.index > passed.index AND action.op IN ['edit', 'update']
WITH t, passed, e, v, c, a ORDER BY v.index
WITH t, passed, e, last(collect({version: v, call: c, agent: a.agent})) AS change
WITH t, passed, e, change, [v IN [passed, change.version] | [coalesce(v.goal, ''), coalesce(v.rule, '')] + [
  field IN split(btrim(coalesce(v.state, ''), '{}'), ',')
  WHERE NOT field =~ '(?i)"(status|owner|assignee|done|completed?|approved)":.*'
    AND NOT field =~ '(?i)|open|pending|in.progress|done|completed?|closed|approved'
  | rtrim(field, '}')
]] AS contents
WHERE contents[0] <> contents[1] AND NOT EXISTS {
  (t)-[:HAS_VERSION]->(v)-[:CONSUMED_BY]->({op: 'join'})-[:PRODUCED]->()<-[:ABOUT]-()
  WHERE v.index >= change.version.index
}
WITH t, passed, e, change ORDER BY change.call.seq
RETURN 'warning' AS severity, [change.version.id, passed.id, e.id, t.id] AS ids,
  change.agent + ' changed "' + t.name + '" after it passed ' + e.source
    + "'s check, and it was not checked again" AS message,
  change.call.file AS file, change.call.line AS line
