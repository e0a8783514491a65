// The next chunks of spans in key order, for reading all of them in bounded memory.
MATCH (n:DigTagSpans) WHERE n.dig_key > $after
WITH n ORDER BY n.dig_key LIMIT 100
RETURN n.run AS run, n.dig_key AS key, n.format AS format, n.data AS data,
  n:DigTagPending AS pending
