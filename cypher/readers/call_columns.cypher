// Fragment: the columns of CallRow, for the call c of the activation a.
c.id AS id, a.id AS activation, a.agent AS agent, c.seq AS seq, c.kind AS kind, c.tool AS tool,
coalesce(c.task, a.task) AS task, c.error IS NOT NULL AS failed, c.source_id AS source_id,
c.file AS file, c.line AS line
