// The span chunks of the runs with the key prefixes in $prefixes.
UNWIND $prefixes AS prefix
MATCH (n:DigTagSpans) WHERE n.dig_key STARTS WITH prefix
RETURN n.run AS run, n.dig_key AS key, n.format AS format, n.data AS data,
  n:DigTagPending AS pending
