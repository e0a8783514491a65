// Give an annotation new content and its new key. An equal annotation is replaced by it.
MATCH (e:Evidence {dig_key: $old_key})
OPTIONAL MATCH (equal:Evidence {dig_key: $properties.dig_key}) WHERE equal <> e
DETACH DELETE equal
SET e += $properties
