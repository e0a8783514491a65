// The fingerprints of the tasks that a library had learned from by a revision.
MATCH (c:Reflection)-[:CHANGES]->(:Library {dig_key: $library})
WHERE toInteger(substring(c.id, 1)) <= $revision
RETURN collect(c.task) AS tasks
