// The tasks whose latest version no action has consumed.
MATCH (v:TaskVersion) WHERE v.dig_key STARTS WITH $prefix AND v.frontier
MATCH (v)<-[:HAS_VERSION]-(t)
// include readers/task_return
