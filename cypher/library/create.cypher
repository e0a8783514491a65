// Create a library, unless one with that name exists.
MERGE (l:Library {dig_key: $library})
ON CREATE SET l += $properties, l.name = $library, l.is_new = true
WITH l, l.is_new IS NOT NULL AS created
REMOVE l.is_new
RETURN created
