// The runs with a tag, each with its metadata and the libraries that it used with a given model.
MATCH (r:Run) WHERE r.dig_key IS NOT NULL AND r.status <> 'loading' AND $tag IN r.tags
RETURN r.dig_key AS run, r.metadata AS metadata,
  COLLECT { MATCH (r)-[:RAN_WITH {model: $model}]->(l:Library) RETURN l.dig_key } AS libraries
ORDER BY run
