// Who read and wrote this resource, in order? Default: all runs.
// Parameters: resource: Resource, run?: Run
// Columns: run, access, agent, activation, call, tool, task, at
MATCH (r:Run)
WHERE r.dig_key STARTS WITH coalesce($run, '') AND r.dig_key = coalesce($run, r.dig_key)
  AND r.status <> 'loading'
MATCH (:Resource {dig_key: r.prefix + $resource})<-[touch:READ|WROTE]-(c:Call)<-[:MADE]-(a:Activation)
WITH r, touch, c, a ORDER BY c.seq, type(touch)
RETURN r.id AS run, CASE type(touch) WHEN 'READ' THEN 'read' ELSE 'write' END AS access,
  a.agent AS agent, a.id AS activation, c.id AS call, c.tool AS tool,
  coalesce(c.task, a.task) AS task, c.at AS at
