// The activations in $ids, each with the activations whose context it continues.
UNWIND $ids AS id
MATCH (a:Activation {dig_key: $prefix + id})
RETURN a, id, [(a)-[:CONTINUES]->(earlier) | earlier.id] AS continues
