// The calls of the run r that wrote the resource f, in order.
MATCH (f)<-[:WROTE]-(c)<-[:MADE]-(a)
OPTIONAL MATCH (t:Task {dig_key: r.prefix + coalesce(c.task, a.task)})
RETURN c.at AS at, t.name AS task_name,
  CASE t.kind WHEN 'job' THEN t.seq ELSE c.seq END AS assigned_seq,
  // include readers/call_columns
ORDER BY seq
