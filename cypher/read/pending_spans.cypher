// Runs with acknowledged spans that are not in the graph yet, and the receivers that lease them.
MATCH (n:DigTagPending)
RETURN n.run AS run, n.host AS host, n.pid AS pid, min(n.due) < timestamp() AS overdue
