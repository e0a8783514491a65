// A library's named revisions.
MATCH (:Library {dig_key: $library})-[:HAS_SNAPSHOT]->(s)
RETURN s.name AS snapshot, s.revision AS revision ORDER BY revision, snapshot
