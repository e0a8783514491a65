// A run's open tasks with their first and frontier versions. With $history, all of their versions,
// the actions that produced or consumed those, and the evidence on the frontier.
CYPHER replan=skip
MATCH (r:Run {dig_key: $run})-[:HAS_TASK]->(t:Task) USING INDEX r:Run(dig_key) WHERE NOT t.closed
MATCH (t)-[:HAS_VERSION]->(v:TaskVersion) WHERE $history OR v.frontier OR v.index = 0
UNWIND [[t, 'Task'], [v, 'TaskVersion']] + CASE WHEN $history THEN
  [(v)<-[:ABOUT]-(e:Evidence) WHERE v.frontier | [e, 'Evidence']] +
  [(v)-[:PRODUCED|CONSUMED_BY]-(x:TaskAction) | [x, 'TaskAction']]
ELSE [] END AS entry
WITH DISTINCT entry[0] AS n, entry[1] AS label
RETURN label,
  head([(n)<-[:PERFORMED]-(c:Call)<-[:MADE]-(a:Activation) | [a.id, c.index]]) AS issuer,
  // include read/properties
  AS properties
