// The runs that a library learned from, in that order, and the teams and agents that each used.
MATCH (r:Run)-[ran:RAN_WITH]->(:Library {dig_key: $library})
WHERE ran.counted IS NOT NULL AND r.status <> 'loading'
RETURN r.id AS run, r.title AS title, r.outcome AS outcome, r.score AS score,
  ran.counted AS revision, COLLECT {
    MATCH (r)-[:USED]->(v {library: $library}) WHERE v.kind IN ['team', 'agent']
    RETURN v.item ORDER BY v.item
  } AS used
ORDER BY revision
