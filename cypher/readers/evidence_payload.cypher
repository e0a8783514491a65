// The payload of the evidence $evidence.
MATCH (e:Evidence {dig_key: $prefix + $evidence})
RETURN e.payload AS payload
