// The first $length characters of the arguments, error and results of each call in $ids.
UNWIND $ids AS id
MATCH (c:Call {dig_key: $prefix + id})
RETURN id, CASE c.kind WHEN 'model' THEN '' ELSE left(c.args, $length) END AS args,
  coalesce(left(c.error, $length), '') AS error,
  [(c)-[:RETURNED]->(e) | left(e.payload, $length)] AS payloads
