// Store span chunks as pending, leased to the process $pid on $host for $lease_ms.
// include write/store_spans
SET n:DigTagPending, n.due = timestamp() + $lease_ms, n.host = $host, n.pid = $pid
