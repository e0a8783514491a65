// The calls of the run r, in order.
MATCH (r)-[:HAS_AGENT]->()-[:RAN]->(a)-[:MADE]->(c)
RETURN
  // include readers/call_columns
ORDER BY seq
