// The last write, or else the last read, of each resource whose name contains $text.
MATCH (f:Resource) WHERE f.dig_key STARTS WITH $prefix AND f.name CONTAINS $text
MATCH (f)<-[access:READ|WROTE]-(c)
WITH f, max([type(access) = 'WROTE', c.seq, c.id]) AS last
RETURN f.name AS resource, last[0] AS is_write, last[2] AS call
