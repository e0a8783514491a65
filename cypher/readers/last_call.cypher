// The last call of a run that returned an event, or else its last call.
MATCH (a:Activation) WHERE a.dig_key STARTS WITH $prefix
MATCH (a)-[:MADE]->(c)
RETURN c.id AS id ORDER BY EXISTS { (c)-[:RETURNED]->() } DESC, c.seq DESC LIMIT 1
