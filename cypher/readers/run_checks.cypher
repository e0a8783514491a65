// The evidence of the run r that has a verdict and is not a user's reaction, in order.
MATCH (e:Evidence) WHERE e.dig_key STARTS WITH r.prefix AND e.verdict IS NOT NULL
  AND NOT coalesce(e.payload, '') STARTS WITH '{"reaction":'
WITH e,
  // include readers/check_kind
  AS kind
RETURN e.seq AS seq, kind, CASE WHEN kind IS NULL THEN head([
    (e)-[:ABOUT]->(v:TaskVersion) |
    [v.task] + [(v)<-[:PRODUCED]-()<-[:PERFORMED]-()<-[:MADE]-(a) | a.id]
  ]) END AS scope,
  // include readers/evidence_columns
ORDER BY seq
