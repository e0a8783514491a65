// Which events were available, transitively, to the call that returned this event?
// Parameters: run: Run, event: Event
// Columns: event
MATCH (r:Run {dig_key: $run}) WHERE r.status <> 'loading'
MATCH (start:Event {dig_key: r.prefix + $event})
WITH start LIMIT 1
MATCH (start)<-[:RETURNED|PRECEDES|INPUT_TO*1..]-(e)
WITH DISTINCT e
WHERE e:Event
RETURN e.id AS event
