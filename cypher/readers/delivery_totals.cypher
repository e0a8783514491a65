// The number of deliveries from each agent to each other in $runs, with one run that has any.
UNWIND $runs AS run
MATCH (r:Run {dig_key: run}) WHERE r.status <> 'loading'
MATCH (r)-[:HAS_AGENT]->(a)-[sent:SENT_TO]->(b)
RETURN a.id AS sender, b.id AS recipient, sum(sent.deliveries) AS deliveries,
  max(run) AS example_run
