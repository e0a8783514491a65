// Set the properties that migration/library_placeholders listed.
UNWIND $nodes AS row
MATCH (n) WHERE elementId(n) = row.element_id
FOREACH (pair IN row.properties | SET n[pair[0]] = pair[1])
