// Which runs used a rule, team, skill or agent, and in which version? `calls` are the handoffs that
// followed a rule, or the calls that loaded a skill.
// Parameters: item: LibraryItem, library?: string
// Columns: run, version, team, source, condition, calls, outcome, score
MATCH (i:LibraryItem {dig_key: coalesce($library, 'main') + ':' + $item})<-[:HOLDS]-(l)
MATCH (i)<-[:VERSION_OF]-(v)<-[used:USED]-(r:Run)-[ran:RAN_WITH]->(l) WHERE r.status <> 'loading'
WITH r, v, used, ran ORDER BY r.at
RETURN r.id AS run, v.number AS version, used.team AS team, ran.source AS source,
  ran.condition AS condition, used.calls AS calls, r.outcome AS outcome, r.score AS score
