// Store a change, or the decision on a pending change.
MATCH (l:Library {dig_key: $library})
MERGE (c:Reflection {dig_key: $library + ':' + $change.id})
SET c += $change, c.library = $library, c.at = datetime($change.at),
  c.name = $change.id + ' ' + $change.kind
MERGE (c)-[:CHANGES]->(l)
WITH c WHERE $link_run
MATCH (r:Run {dig_key: c.run})
MERGE (c)-[:REFLECTED_ON]->(r)
