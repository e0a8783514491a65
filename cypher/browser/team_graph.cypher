// An evolved team: its members, its rules, and the runs that their latest versions cite
WITH $team AS name, $library AS library
MATCH (team:Team {status: 'active'})
WHERE team.dig_key IS NOT NULL AND team.id = coalesce(name, team.id)
  AND team.library = coalesce(library, team.library)
WITH team ORDER BY COUNT { (team)-[:HAS_RULE]->() } DESC, team.dig_key LIMIT 1
RETURN team, [member = (team)-[:CURRENT]->()-[:INCLUDES]->() | member][..12] AS members, COLLECT {
  MATCH has = (team)-[:HAS_RULE]->(rule {status: 'active'})
  RETURN [has, [pair = (rule)-[:FROM_AGENT|TO_AGENT]->() | pair],
    [cause = (rule)-[:CURRENT]->()-[:CITES]->(:Run) | cause]] LIMIT 8
} AS rules
