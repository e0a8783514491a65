// Mark a locked live run complete: if $force, or else once none of its activations is open.
MATCH (r:Run {dig_key: $run})
WHERE r.status = 'live' AND ($force OR NOT EXISTS {
  MATCH (r)-[:HAS_AGENT]->(:Agent)-[:RAN]->(a:Activation) WHERE a.status = 'open'
})
SET r.status = 'complete'
