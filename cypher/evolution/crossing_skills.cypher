// Which skills were used in more than one team?
// Parameters: library?: string
// Columns: skill, agent, teams, runs
MATCH (:Library {dig_key: coalesce($library, 'main')})-[:HOLDS]->(s:Skill)
MATCH (s)<-[:VERSION_OF]-(v)<-[used:USED]-(r:Run) WHERE used.team IS NOT NULL
WITH s, v, used, r ORDER BY used.team
WITH s, v.agent AS agent, collect(DISTINCT used.team) AS teams, count(DISTINCT r) AS runs
WHERE size(teams) > 1
RETURN s.id AS skill, agent, teams, runs ORDER BY skill
