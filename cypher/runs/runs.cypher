// Which runs are stored, newest first? `project` matches a substring.
// Parameters: run?: Run, since?: time, project?: string, conversation?: string, tag?: string,
//   limit?: integer
// Columns: run, format, status, title, project, conversation, started, ended, agents, activations,
//   calls, events, versions, actions, evidence, tokens_in, tokens_out, tokens_cached, cost,
//   outcome, score, tags, source
MATCH (r:Run)
WHERE r.dig_key STARTS WITH coalesce($run, '') AND r.dig_key = coalesce($run, r.dig_key)
  AND r.status <> 'loading'
  AND ($since IS NULL OR coalesce(r.ended_at, r.stored_at) >= datetime($since))
  AND ($project IS NULL OR toLower(r.project) CONTAINS toLower($project))
  AND ($conversation IS NULL OR r.conversation = $conversation)
  AND ($tag IS NULL OR $tag IN r.tags)
WITH r ORDER BY coalesce(r.at, r.stored_at) DESC, r.id LIMIT coalesce($limit, 2147483647)
RETURN r.id AS run, r.format AS format, r.status AS status, r.title AS title, r.project AS project,
  r.conversation AS conversation, r.at AS started, r.ended_at AS ended, r.agents AS agents,
  r.activations AS activations, r.calls AS calls, r.events AS events, r.versions AS versions,
  r.actions AS actions, r.evidence + coalesce(r.annotations, 0) AS evidence,
  r.tokens_in AS tokens_in, r.tokens_out AS tokens_out, r.tokens_cached AS tokens_cached,
  r.cost AS cost, r.outcome AS outcome, r.score AS score, coalesce(r.tags, []) AS tags,
  r.source AS source
