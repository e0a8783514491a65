// The properties of the nodes for $lists.known.
CYPHER replan=skip
// include read/known
UNWIND known AS n
RETURN labels(n) AS labels,
  // include read/properties
  AS properties
