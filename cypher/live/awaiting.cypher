// The splits and joins that have an output in a task.
CYPHER replan=skip
MATCH (t:Task {dig_key: $key}) USING INDEX t:Task(dig_key)
MATCH (t)-[:HAS_VERSION]->(:TaskVersion)<-[:PRODUCED]-(n:TaskAction) WHERE n.open_outputs > 0
RETURN
  // include read/properties
  AS properties
