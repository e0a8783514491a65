// A visible run's properties.
MATCH (n:Run {dig_key: $run})
WHERE n.status <> 'loading'
RETURN
  // include read/properties
  AS properties
