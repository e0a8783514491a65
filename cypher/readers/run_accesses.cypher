// The reads and writes of resources in the run r.
MATCH (r)-[:TOUCHED]->(f)<-[access:READ|WROTE]-(c)
RETURN c.id AS call, f.id AS resource, type(access) = 'WROTE' AS is_write
