// Part of a statement: each node n of the run with key prefix $prefix, except the Run.
CALL () {
  MATCH (n:Call) WHERE n.dig_key STARTS WITH $prefix RETURN n, 'Call' AS label
  UNION ALL
  MATCH (n:Event) WHERE n.dig_key STARTS WITH $prefix RETURN n, 'Event' AS label
  UNION ALL
  MATCH (n:TaskVersion) WHERE n.dig_key STARTS WITH $prefix RETURN n, 'TaskVersion' AS label
  UNION ALL
  MATCH (n:TaskAction) WHERE n.dig_key STARTS WITH $prefix RETURN n, 'TaskAction' AS label
  UNION ALL
  MATCH (n:Evidence) WHERE n.dig_key STARTS WITH $prefix RETURN n, 'Evidence' AS label
  UNION ALL
  MATCH (n:Activation) WHERE n.dig_key STARTS WITH $prefix RETURN n, 'Activation' AS label
  UNION ALL
  MATCH (n:Task) WHERE n.dig_key STARTS WITH $prefix RETURN n, 'Task' AS label
  UNION ALL
  MATCH (n:Resource) WHERE n.dig_key STARTS WITH $prefix RETURN n, 'Resource' AS label
  UNION ALL
  MATCH (n:Agent) WHERE n.dig_key STARTS WITH $prefix RETURN n, 'Agent' AS label
}
