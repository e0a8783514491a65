// The events that a user or an external system injected into the run r, in order.
MATCH (r)-[:INJECTED]->(e) WHERE e.origin IN ['user', 'external']
RETURN e.seq AS seq, e.origin AS origin, e.payload AS payload ORDER BY seq
