// A version's lineage: the nearest 12 versions, with their actions and evidence
WITH $run AS run, $version AS version
// include browser/select_run
CALL (r, version) {
  MATCH (r)-[:HAS_TASK]->()-[:HAS_VERSION]->(v) WHERE v.id = coalesce(version, v.id)
  RETURN v AS start ORDER BY v.seq DESC, v.index DESC LIMIT 1
}
MATCH (start)<-[:PRODUCED|CONSUMED_BY*0..]-(v)
WITH DISTINCT v WHERE v:TaskVersion
WITH v ORDER BY v.seq DESC, v.index DESC LIMIT 12
RETURN v AS version, [produced = (v)<-[:PRODUCED]-() | produced] AS action,
  [about = (v)<-[:ABOUT]-() | about][..3] AS evidence
