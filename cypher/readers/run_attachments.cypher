// Each attachment of evidence to a version of the run r, in order.
MATCH (e:Evidence) WHERE e.dig_key STARTS WITH r.prefix AND e.target IS NOT NULL
OPTIONAL MATCH (e)<-[:ATTACHED]-(c)
RETURN c.id AS call, e.target AS version, e.verdict AS verdict ORDER BY coalesce(c.seq, e.seq)
