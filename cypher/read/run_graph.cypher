// Every node of a run except the Run, with the relationships that it owns. Small nodes are returned
// 32 to a row, because a row costs the driver more than a node does.
// include read/run_nodes
WITH label, collect(n) AS nodes, CASE WHEN 1000000 <
  // include read/value_length
  THEN 1 ELSE 32 END AS page_size
UNWIND range(0, size(nodes) - 1, page_size) AS first
RETURN label, [n IN nodes[first..first + page_size] | [
  // include read/properties
  , COLLECT {
    // include read/owned
    RETURN [
      type(link), [name IN labels(other) WHERE name IN $labels][0], other.id,
      CASE WHEN keys(link) <> []
        THEN link {.*, at: link.at.epochSeconds * 1000000000 + link.at.nanosecond} END
    ]
  }
]] AS page
