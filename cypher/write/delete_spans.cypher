// Delete a run's source data. Only an explicit delete may run this.
MATCH (n:DigTagSpans) WHERE n.dig_key STARTS WITH $prefix
DETACH DELETE n
