// The deliveries that calls of the run r sent.
MATCH (r)-[:HAS_AGENT]->(to)<-[d:DELIVERED_TO {how: 'send'}]-(e)
RETURN d.call AS call, e.id AS event, to.id AS recipient, d.kind AS kind, d.first AS is_first
