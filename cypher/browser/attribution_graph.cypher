// Who made a version: its action, call, activation and agent, and the activation's inputs
WITH $run AS run, $version AS version
// include browser/select_run
MATCH (r)-[:HAS_TASK]->()-[:HAS_VERSION]->(v) WHERE v.id = coalesce(version, v.id)
WITH v ORDER BY v.seq DESC, v.index DESC LIMIT 1
OPTIONAL MATCH made = (v)<-[:PRODUCED]-()<-[:PERFORMED]-()<-[:MADE]-(a)<-[:RAN]-()
RETURN v AS version, made, [input = (a)<-[:INPUT_TO]-() | input][..10] AS inputs,
  [source = (a)<-[:INPUT_TO]-()<-[:RETURNED]-()<-[:MADE]-() | source][..10] AS sources
