// How did the runs that were learned from do before and after each version of an item? After: those
// that used it. Before: those that used its predecessor or, for a first version, the earlier runs of
// its team or agent, with the run that caused it.
// Parameters: item?: LibraryItem, library?: string
// Columns: item, version, runs_before, score_before, runs_after, score_after
MATCH (:Library {dig_key: coalesce($library, 'main')})-[:HOLDS]->(i)
WHERE $item IS NULL OR i.id = $item
MATCH (i)<-[:VERSION_OF]-(v)
CALL (i, v) {
  CALL (i, v) {
    MATCH (v)-[:REVISES]->()<-[used:USED]-(r:Run) WHERE used.counted IS NOT NULL RETURN r
    UNION
    MATCH (i)<-[:HAS_RULE|HAS_SKILL]-()<-[:VERSION_OF]-()<-[used:USED]-(r:Run)
    WHERE v.number = 1 AND used.counted <= v.revision RETURN r
    UNION
    MATCH (v {number: 1})-[:CITES]->(r:Run) RETURN r
  }
  RETURN count(r) AS runs_before, avg(r.score) AS score_before
}
CALL (v) {
  MATCH (v)<-[used:USED]-(r:Run) WHERE used.counted IS NOT NULL
  RETURN count(r) AS runs_after, avg(r.score) AS score_after
}
RETURN v.item AS item, v.number AS version, runs_before, score_before, runs_after, score_after
ORDER BY item, version
