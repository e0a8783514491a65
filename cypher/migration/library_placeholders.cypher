// The properties of a library's nodes that contain placeholders, as [name, value] pairs.
MATCH (n:Library|LibraryVersion|Reflection)
WHERE n.dig_key = $library OR (n.library = $library AND n.dig_key IS NOT NULL)
WITH n, [name IN keys(n) WHERE any(text IN [] + n[name] WHERE text CONTAINS '[REDACTED:')] AS names
WHERE names <> []
RETURN elementId(n) AS element_id, [name IN names | [name, n[name]]] AS properties
