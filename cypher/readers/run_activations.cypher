// The activations of the run r.
MATCH (r)-[:HAS_AGENT]->()-[:RAN]->(a)
RETURN a, a.id AS id, a.agent AS agent, a.seq AS seq, a.source_id AS source_id,
  NOT EXISTS { (e)-[:INPUT_TO]->(a) WHERE e.origin <> 'system' } AS unprompted,
  [(a)-[:CONTINUES]->(earlier) | earlier.id] AS continues
