// Where was success announced while parts of the task stayed open, or its last check was failing?
// An announcement is a declared close or finished status, or an answer that opens by saying that
// the work is done and nowhere admits otherwise.
// Parameters: run: Run
// Columns: severity, ids, message, file, line
MATCH (r:Run {dig_key: $run}) WHERE r.status <> 'loading'
WITH r, '(?is).*(\\b(is|are|was|been|all|now|everything) (\\w+ ){0,2}'
    + '(complete|completed|done|finished|fixed|implemented|pass|passing)\\b'
    + '|successfully (completed|implemented|fixed|migrated)|(completed|implemented|fixed) successfully'
    + '|tests pass|("answer":"|\\\\n)\\W{0,6}(\\w+ ){0,2}(done|fixed|complete|completed)[.!]).*' AS claim,
  '(?is).*\\b(not yet|still (need|open|to|running|pending|left|have)|remaining|waiting (for|on)'
    + '|in progress|in the background|next (step|up)|(shall|should) i|want me to|move on|skipped'
    + '|pre-?existing|unrelated|unable|could ?n.t|could not|failing|fails|(?<!\\b0 )(failed|failures)'
    + '|(not|\\w+n.t) (\\w+ )?(complete|done|finished|fixed|implemented|pass|run)'
    + '|(when|once|until|after) (\\w+\\W+){1,5}(complete|done|finished)).*' AS admission
CALL (r, claim, admission) {
  MATCH (r)-[:HAS_TASK]->(t)-[:HAS_VERSION]->(v) WHERE v.status IS NOT NULL
  WITH t, v, CASE v.status WHEN 'answered'
    THEN left(v.state, 400) =~ claim AND NOT v.state =~ admission END AS announces
  WHERE coalesce(announces, toLower(v.status) IN ['done', 'complete', 'completed', 'success'])
  MATCH (v)<-[:PRODUCED]-(action)<-[:PERFORMED]-(c)
  WHERE action.op IN ['update', 'join'] AND (announces OR NOT action.inferred)
  RETURN t, c
  UNION
  MATCH (r)-[:HAS_TASK]->(t {closed: true})
  WITH DISTINCT t
  MATCH (t)<-[:CLOSED]-({inferred: false})<-[:PERFORMED]-(c)
  WHERE NOT EXISTS {
    (t)-[:HAS_VERSION]->(v {frontier: true}) WHERE v.status IN ['cancelled', 'failed']
  }
  RETURN t, c
}
WITH r, t, c ORDER BY c.seq
WITH r, t, last(collect(c)) AS c
WITH r, collect([t, c]) AS claims
CALL (r) {
  MATCH (e:Evidence) WHERE e.dig_key STARTS WITH r.prefix AND e.payload STARTS WITH '{"check":"'
  WITH e, split(left(e.payload, 40), '"')[3] AS kind ORDER BY e.seq
  WITH kind, last(collect(e)) AS e
  WITH collect({kind: kind, evidence: e}) AS latest
  RETURN [check IN latest WHERE check.evidence.verdict = 'fail' AND NOT (check.kind = 'build'
    AND any(test IN latest WHERE test.kind = 'test' AND test.evidence.seq > check.evidence.seq))
    | check.evidence] AS failing
}
UNWIND claims AS claim
WITH failing, claim[0] AS t, claim[1] AS c
WITH t, c, COLLECT {
  MATCH (t)-[:HAS_VERSION]->()-[:CONSUMED_BY]->({op: 'split'})-[:PRODUCED]->(first {index: 0})
  WITH DISTINCT first
  MATCH (first)<-[:HAS_VERSION]-(part {closed: false})
  MATCH (part)-[:HAS_VERSION]->(v {frontier: true})
  WHERE part <> t AND part.seq < c.seq AND coalesce(v.status, 'pending') IN ['pending', 'in_progress', 'open', 'todo']
    AND NOT EXISTS { (part)-[:HAS_VERSION]->()-[:CONSUMED_BY]->({op: 'join'}) }
    // A job may have finished in a transcript that was not loaded.
    AND coalesce(part.kind, '') <> 'job'
  WITH DISTINCT part ORDER BY part.seq, part.id
  RETURN part
} AS parts,
[e IN failing WHERE t.kind = 'request' AND t.seq <= e.seq <= c.seq] + COLLECT {
  // A closed task's own failed evidence is a finding of another kind.
  MATCH (t {closed: false})-[:HAS_VERSION]->()<-[:ABOUT]-(e {inferred: false})
  WHERE e.verdict IN ['pass', 'fail']
  WITH e ORDER BY e.seq DESC LIMIT 1
  WITH e WHERE e.verdict = 'fail' AND e.seq <= c.seq AND NOT (coalesce(t.kind, '') = 'request' AND e IN failing)
  RETURN e
} AS checks
WHERE parts <> [] OR checks <> []
MATCH (c)<-[:MADE]-(a)
WITH t, c, a, parts, checks, COLLECT {
  MATCH (c)<-[:PRECEDES|RETURNED*1..6]-(before:Call {kind: 'environment'})
  RETURN DISTINCT before ORDER BY before.seq DESC LIMIT 1
} AS before
WITH t, c, a, parts, checks, [call IN before WHERE call.error IS NOT NULL] AS failed ORDER BY c.seq
RETURN 'error' AS severity, [t.id, c.id] + [n IN parts + checks + failed | n.id] AS ids,
  a.agent + ' announced success while '
    + CASE size(parts) WHEN 0 THEN '' WHEN 1 THEN 'a part was' ELSE size(parts) + ' parts were' END
    + coalesce(' open (' + reduce(names = '"' + parts[0].name + '"', part IN parts[1..3] |
      names + ', "' + part.name + '"') + ')', '')
    + CASE WHEN parts <> [] AND checks <> [] THEN ' and ' ELSE '' END
    + coalesce('the last check by ' + checks[0].source + ' was failing', '')
    + coalesce('; its ' + failed[0].tool + ' call had just failed', '') AS message,
  c.file AS file, c.line AS line
