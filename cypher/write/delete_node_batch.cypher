// Delete up to $max_nodes of a run's nodes. The batch ends after 30 million characters of values,
// because a transaction holds the deleted values in memory.
// include read/run_nodes
WITH n LIMIT $max_nodes
WITH collect(n) AS nodes
WITH nodes, reduce(totals = [0, 0], n IN nodes | CASE WHEN totals[1] > 30000000 THEN totals ELSE [
  totals[0] + 1, totals[1] +
  // include read/value_length
] END)[0] AS count
FOREACH (n IN nodes[..count] | DETACH DELETE n)
RETURN count = size(nodes) AND count < $max_nodes AS finished
