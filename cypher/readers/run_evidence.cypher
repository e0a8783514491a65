// The evidence of the run r, in order.
MATCH (e:Evidence) WHERE e.dig_key STARTS WITH r.prefix
RETURN e.seq AS seq, head([(c)-[:ATTACHED]->(e) | c.id]) AS call,
  CASE WHEN e.payload STARTS WITH '{"reaction":' THEN 'reaction' WHEN e.inferred THEN
    // include readers/check_kind
  END AS kind,
  // include readers/evidence_columns
ORDER BY seq
