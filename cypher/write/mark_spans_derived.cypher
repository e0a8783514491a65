// Mark the chunks in $keys as no longer pending.
UNWIND $keys AS key
MATCH (n:DigTagSpans {dig_key: key})
REMOVE n:DigTagPending, n.due, n.host, n.pid
