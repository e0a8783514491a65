// Part of a statement: the nodes for $lists.known, which holds one-entry maps from label to key.
CALL () {
  UNWIND $lists.known AS key
  CALL (key) {
    MATCH (n:Run {dig_key: key.Run}) USING INDEX n:Run(dig_key) RETURN n
    UNION ALL
    MATCH (n:Call {dig_key: key.Call}) USING INDEX n:Call(dig_key) RETURN n
    UNION ALL
    MATCH (n:Event {dig_key: key.Event}) USING INDEX n:Event(dig_key) RETURN n
    UNION ALL
    MATCH (n:TaskVersion {dig_key: key.TaskVersion}) USING INDEX n:TaskVersion(dig_key) RETURN n
    UNION ALL
    MATCH (n:TaskAction {dig_key: key.TaskAction}) USING INDEX n:TaskAction(dig_key) RETURN n
    UNION ALL
    MATCH (n:Evidence {dig_key: key.Evidence}) USING INDEX n:Evidence(dig_key) RETURN n
    UNION ALL
    MATCH (n:Activation {dig_key: key.Activation}) USING INDEX n:Activation(dig_key) RETURN n
    UNION ALL
    MATCH (n:Task {dig_key: key.Task}) USING INDEX n:Task(dig_key) RETURN n
    UNION ALL
    MATCH (n:Resource {dig_key: key.Resource}) USING INDEX n:Resource(dig_key) RETURN n
    UNION ALL
    MATCH (n:Agent {dig_key: key.Agent}) USING INDEX n:Agent(dig_key) RETURN n
  }
  RETURN collect(n) AS known
}
