// A run's agents, in the order in which they were added.
MATCH (:Run {dig_key: $run})-[:HAS_AGENT]->(n:Agent)
RETURN properties(n) AS properties ORDER BY n.seq
