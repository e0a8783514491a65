// Ids that a run holds more than once.
// include read/run_nodes
WITH label, n.id AS id, count(*) AS nodes
WHERE nodes > 1
RETURN label, id, nodes
