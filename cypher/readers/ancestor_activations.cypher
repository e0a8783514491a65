// The activations whose work could have reached $call, its own included, newest first.
MATCH (start:Call {dig_key: $prefix + $call})
WITH start LIMIT 1
MATCH (start)<-[:RETURNED|PRECEDES|INPUT_TO*1..]-(a)
WITH DISTINCT a
WHERE a:Activation
RETURN a.id AS id, a.agent AS agent, a.seq AS seq ORDER BY seq DESC
