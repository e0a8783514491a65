// A library's changes, oldest first. `run_deleted` is true if the causing run no longer exists.
MATCH (c:Reflection)-[:CHANGES]->(:Library {dig_key: $library})
WHERE ($id IS NULL OR c.id = $id) AND ($run IS NULL OR c.run = $run)
  AND ($status IS NULL OR c.status = $status) AND ($kind IS NULL OR c.kind = $kind)
WITH c ORDER BY toInteger(substring(c.id, 1))
RETURN c {.id, .kind, .status, .revision, .run, .task, .model, .tokens_in, .tokens_out, .cost,
    .notes, .proposed, at: toString(c.at)} AS change,
  c.run IS NOT NULL AND NOT EXISTS { (c)-[:REFLECTED_ON]->() } AS run_deleted,
  COLLECT {
    MATCH (c)<-[:MADE_BY]-(v)
    RETURN v {.item, .kind, .number, .status, .body, .text, .reason, .cites, .members, .team,
      .sender, .recipient, .agent} ORDER BY v.item
  } AS versions
