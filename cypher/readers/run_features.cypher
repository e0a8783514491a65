// Which preconditions of the diagnosis queries hold in $run.
MATCH (r:Run {dig_key: $run})
CALL (r) {
  MATCH (r)-[:HAS_AGENT]->()-[:RAN]->(a)
  RETURN collect(DISTINCT a.status) AS statuses,
    count(DISTINCT coalesce(a.context, a.agent)) > 1 AS multiple_contexts
}
CALL (r) {
  MATCH (e:Evidence) WHERE e.dig_key STARTS WITH r.prefix
  RETURN collect(DISTINCT e.verdict) AS verdicts
}
CALL (r) {
  MATCH (r)-[:HAS_TASK]->(t)
  RETURN max(t.closed) AS closed_task, count(t) > count(DISTINCT toLower(t.name)) AS duplicate_goal,
    max(NOT t.closed AND coalesce(t.kind, '') <> 'request') AS open_task
}
CALL (r) {
  MATCH (x:TaskAction) WHERE x.dig_key STARTS WITH r.prefix
  UNWIND x.inputs AS input
  RETURN count(input) > count(DISTINCT input) AS stale_input, max(x.op = 'split') AS split,
    max(NOT x.inferred) AS declared_action
}
RETURN multiple_contexts, closed_task, duplicate_goal, stale_input, declared_action,
  split AND open_task AS open_part,
  'open' IN statuses AS open_activation, 'failed' IN statuses AS failed_activation,
  'pass' IN verdicts AS passed_check, 'fail' IN verdicts AS failed_check,
  EXISTS { (r)-[:HAS_AGENT]->()<-[:PENDING_FOR]-() } AS pending_event,
  EXISTS { (r)-[:HAS_AGENT]->()-[:SENT_TO]->() } AS delivery,
  EXISTS { (r)-[:HAS_TASK]->()-[:HAS_VERSION]->({status: 'answered', frontier: true}) } AS answer,
  EXISTS { (r)-[:TOUCHED]->()<-[:WROTE]-() } AS write
