// The agent topology: the 40 busiest routes
WITH $run AS run
// include browser/select_run
MATCH (r)-[:HAS_AGENT]->(sender)
OPTIONAL MATCH (sender)-[sent:SENT_TO]->(recipient)
RETURN sender, sent, recipient ORDER BY coalesce(sent.deliveries, 0) DESC, sender.seq LIMIT 40
