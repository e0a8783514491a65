// The events sent from $since until before $until that became an input of no activation.
MATCH (agent:Agent) WHERE agent.dig_key STARTS WITH $prefix
MATCH (agent)<-[:PENDING_FOR]-(e) WHERE NOT (e)-[:INPUT_TO]->()
MATCH (e)<-[sent:SENT]-(c) WHERE $since <= c.seq < $until AND agent.id IN sent.to
MATCH (c)<-[:MADE]-(a)
RETURN c.seq AS seq, e.id AS event, a.agent AS sender, agent.id AS recipient, e.name AS caption,
  c.file AS file, c.line AS line, coalesce(c.task, a.task) AS task
