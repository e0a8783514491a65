// Which tasks are closed although a check of them failed, and nothing later overruled it? It is an
// error when the check was of the task's last version.
// Parameters: run: Run
// Columns: severity, ids, message, file, line
MATCH (r:Run {dig_key: $run}) WHERE r.status <> 'loading'
CALL (r) {
  // A test, build or lint command applies to the whole project, whichever task it was run for.
  MATCH (e:Evidence) WHERE e.dig_key STARTS WITH r.prefix AND e.payload STARTS WITH '{"check":"'
  WITH split(left(e.payload, 40), '"')[3] AS kind, max(e.seq) AS seq
  RETURN collect({kind: kind, seq: seq}) AS latest
}
MATCH (r)-[:HAS_TASK]->(t {closed: true})-[:HAS_VERSION]->(v)<-[:ABOUT]-(e)
WHERE e.verdict IN ['pass', 'fail'] AND NOT coalesce(e.payload, '') STARTS WITH '{"reaction":'
OPTIONAL MATCH (e)<-[:ATTACHED]-(c)<-[:MADE]-(a)
// An omitted source defaults to the activation's id; report its agent instead.
WITH latest, t, v, e, c, CASE e.source WHEN a.id THEN a.agent ELSE e.source END AS judge
ORDER BY v.index, coalesce(c.seq, e.seq)
WITH latest, t, judge, last(collect({evidence: e, version: v, call: c})) AS judgement
WITH latest, t, collect(judgement {.*, judge: judge}) AS verdicts,
  max(CASE judgement.evidence.verdict WHEN 'pass' THEN judgement.version.index END) AS passed
UNWIND verdicts AS judgement
WITH latest, t, passed, judgement, judgement.evidence AS e, judgement.version AS v
WHERE e.verdict = 'fail' AND v.index >= coalesce(passed, 0)
  AND none(check IN latest WHERE check.seq > e.seq AND (
    e.payload STARTS WITH '{"check":"' + check.kind + '"'
    OR (check.kind = 'test' AND e.payload STARTS WITH '{"check":"build"')))
  AND NOT EXISTS { (t)-[:HAS_VERSION]->({status: 'cancelled', frontier: true}) }
  AND (EXISTS { (t)<-[:CLOSED]-() } OR EXISTS {
    (v)-[:CONSUMED_BY]->({op: 'join'})-[:PRODUCED]->(joined)
    WHERE NOT EXISTS { (joined)<-[:ABOUT]-({verdict: 'pass'}) }
  })
WITH t, e, judgement, v.index = t.versions - 1 AS current ORDER BY e.seq
RETURN CASE WHEN current THEN 'error' ELSE 'warning' END AS severity, [t.id, e.id, e.target] AS ids,
  '"' + t.name + '" is closed, but its last check by ' + judgement.judge + ' failed'
    + CASE WHEN current THEN '' ELSE ' and was not repeated' END AS message,
  coalesce(judgement.call, e).file AS file, coalesce(judgement.call, e).line AS line
