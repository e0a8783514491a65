// The latest runs
MATCH (r:Run) WHERE r.dig_key IS NOT NULL AND r.status <> 'loading'
RETURN r.id AS run, r.title AS title, r.agents AS agents, r.calls AS calls
ORDER BY r.stored_at DESC LIMIT 25
