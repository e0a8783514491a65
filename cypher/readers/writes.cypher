// Every write of a resource in a run.
MATCH (f:Resource) WHERE f.dig_key STARTS WITH $prefix
MATCH (f)<-[:WROTE]-(c)<-[:MADE]-(a)
RETURN c.seq AS seq, f.name AS resource, f.kind AS resource_kind,
  coalesce(c.task, a.task) AS task, a.id AS activation
