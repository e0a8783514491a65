// A row if a hidden run still belongs to $loader_id.
MATCH (r:Run {dig_key: $run})
WHERE r.loader = $loader_id
RETURN r.dig_key AS run
