// For each of $runs, one passage that contains all of the lower-case $terms. Prompts are preferred.
UNWIND $runs AS key
MATCH (r:Run {dig_key: key}) WHERE r.status <> 'loading'
CALL (r) {
  CALL (r) {
    MATCH (r)-[:INJECTED]->(e) RETURN e AS n, e AS located, e.origin AS author, e.payload AS text
    UNION ALL
    RETURN r AS n, r AS located, null AS author, r.title AS text
    UNION ALL
    MATCH (r)-[:HAS_AGENT]->(agent)-[:RAN]->()-[:MADE]->(c)-[:RETURNED]->(e)
    RETURN e AS n, c AS located, agent.id AS author, e.payload AS text
    UNION ALL
    MATCH (r)-[:HAS_AGENT]->(agent)-[:RAN]->()-[:MADE]->(c)
    UNWIND [c.args, c.error] AS text
    RETURN c AS n, c AS located, agent.id AS author, text
    UNION ALL
    MATCH (r)-[:HAS_TASK]->()-[:HAS_VERSION]->(v)
    UNWIND [v.goal, v.state] AS text
    RETURN v AS n, v AS located, null AS author, text
    UNION ALL
    MATCH (e:Evidence) WHERE e.dig_key STARTS WITH r.prefix
    RETURN e AS n, e AS located, e.source AS author, e.payload AS text
  }
  WITH n, located, author, text, toLower(text) AS lower
  WHERE all(term IN $terms WHERE lower CONTAINS term
    AND replace(lower, '"' + term + '":', '') CONTAINS term) // a JSON key is not content
  WITH n, located, author, text, lower LIMIT 1
  WITH n, located, author, text, size(split(lower, $terms[0])[0]) AS position
  RETURN n, located, author,
    substring(text, CASE WHEN position > 200 THEN position - 200 ELSE 0 END, 600) AS passage
}
RETURN r.id AS run, r.at AS started, r.project AS project, r.title AS title, author, n.id AS node,
  located.file AS file, located.line AS line, passage
