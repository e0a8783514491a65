// The activations in $ids, each with the last payload that its calls had returned by $until.
UNWIND $ids AS id
MATCH (a:Activation {dig_key: $prefix + id})
RETURN a, id, a.file AS file, a.line AS line, a.error AS error, COLLECT {
  MATCH (a)-[:MADE]->(c)-[:RETURNED]->(e) WHERE c.seq <= $until
  RETURN e.payload ORDER BY c.seq DESC LIMIT 1
}[0] AS last_payload
