// The runs of a library, in the form of write_use's parameters.
MATCH (r:Run)-[ran:RAN_WITH]->(:Library {dig_key: $library})
RETURN r.dig_key AS run, properties(ran) AS properties, COLLECT {
  MATCH (r)-[:USED]->(v {library: $library}) RETURN v.name ORDER BY v.name
} AS used
ORDER BY run
