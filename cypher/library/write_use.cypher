// Link a run to its library, to the versions that it used, and each handoff to its rule.
MATCH (l:Library {dig_key: $library})
MATCH (r:Run {dig_key: $run})
MERGE (r)-[ran:RAN_WITH]->(l)
SET ran += $properties
WITH r, ran, COLLECT {
  MATCH (r)-[:HAS_AGENT]->()-[:RAN]->()-[:MADE]->(c) WHERE c.metadata IS NOT NULL
  RETURN c ORDER BY c.seq
} AS calls_with_metadata
UNWIND $used AS name
MATCH (v:LibraryVersion {dig_key: $library + ':' + name})
WITH r, ran, v,
  [c IN calls_with_metadata WHERE c.metadata = '{"uses":"' + name + '"}'] AS calls
MERGE (r)-[used:USED]->(v)
SET used.calls = [c IN calls | c.id], used.team = ran.team, used.counted = ran.counted
FOREACH (handoff IN [c IN calls WHERE v.kind = 'rule'] | MERGE (handoff)-[:FOLLOWED]->(v))
