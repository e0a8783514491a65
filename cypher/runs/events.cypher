// Which events does a run have, and which call returned each? Injected events have no call.
// Parameters: run: Run
// Columns: event, origin, call, activation, agent, payload
MATCH (r:Run {dig_key: $run}) WHERE r.status <> 'loading'
MATCH (e:Event) WHERE e.dig_key STARTS WITH r.prefix
OPTIONAL MATCH (e)<-[:RETURNED]-(c:Call)<-[:MADE]-(a:Activation)
WITH e, c, a ORDER BY coalesce(c.seq, e.seq), coalesce(e.index, 0)
RETURN e.id AS event, e.origin AS origin, c.id AS call, a.id AS activation, a.agent AS agent,
  e.payload AS payload
