// A run's result: its last versions, their evidence, and who made the last
WITH $run AS run
// include browser/select_run
WITH r, COLLECT {
  MATCH (r)-[:HAS_TASK]->()-[:HAS_VERSION]->(v)
  RETURN v ORDER BY v.seq DESC, v.index DESC LIMIT 5
} AS versions
WITH r, versions, versions[0] AS last
OPTIONAL MATCH made = (last)<-[:PRODUCED]-()<-[:PERFORMED]-()<-[:MADE]-(a)<-[:RAN]-()
RETURN versions, made,
  [v IN versions | [link = (v)<-[:PRODUCED|ABOUT]-() | link][..4]] AS actions_and_evidence,
  [input = (a)<-[:INPUT_TO]-() | input][..3] AS inputs,
  [write = (a)-[:MADE]->()-[:WROTE]->() | write][..2] AS writes,
  CASE versions WHEN [] THEN [team = (r)-[:HAS_AGENT*0..1]->() | team][..20] END AS agents
