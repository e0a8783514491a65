// Extend a receiver's lease on the pending spans of $runs, so that no other process derives them.
MATCH (n:DigTagPending) WHERE n.run IN $runs
WITH n ORDER BY n.dig_key
SET n.due = timestamp() + $lease_ms
