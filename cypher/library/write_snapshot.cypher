// Name a revision. An existing snapshot keeps its revision.
MATCH (l:Library {dig_key: $library})
MERGE (l)-[:HAS_SNAPSHOT]->(s:Snapshot {dig_key: $library + ':' + $snapshot})
ON CREATE SET s.name = $snapshot, s.library = $library, s.revision = $revision
RETURN s.revision AS revision
