// The first 20 nodes of each label whose key starts with $key. An exact match sorts first.
CALL () {
  MATCH (n:Task) WHERE n.dig_key STARTS WITH $key
  RETURN 'task' AS kind, n ORDER BY n.dig_key LIMIT 20
  UNION ALL
  MATCH (n:TaskVersion) WHERE n.dig_key STARTS WITH $key
  RETURN 'version' AS kind, n ORDER BY n.dig_key LIMIT 20
  UNION ALL
  MATCH (n:Call) WHERE n.dig_key STARTS WITH $key
  RETURN 'call' AS kind, n ORDER BY n.dig_key LIMIT 20
  UNION ALL
  MATCH (n:Event) WHERE n.dig_key STARTS WITH $key
  RETURN 'event' AS kind, n ORDER BY n.dig_key LIMIT 20
  UNION ALL
  MATCH (n:Activation) WHERE n.dig_key STARTS WITH $key
  RETURN 'activation' AS kind, n ORDER BY n.dig_key LIMIT 20
  UNION ALL
  MATCH (n:Evidence) WHERE n.dig_key STARTS WITH $key
  RETURN 'evidence' AS kind, n ORDER BY n.dig_key LIMIT 20
  UNION ALL
  MATCH (n:TaskAction) WHERE n.dig_key STARTS WITH $key
  RETURN 'action' AS kind, n ORDER BY n.dig_key LIMIT 20
}
RETURN kind, n.id AS id
