// The next visible runs in order of id, for going through a store in bounded memory.
// A run's age is that of its last record or, if it has no times, of its loading.
MATCH (r:Run)
WHERE r.dig_key > $after AND r.status <> 'loading'
  AND ($before IS NULL OR coalesce(r.ended_at, r.stored_at) < datetime($before))
  AND ($tag IS NULL OR $tag IN r.tags)
  AND none(tag IN coalesce(r.tags, []) WHERE tag IN $keep)
RETURN r.dig_key AS run ORDER BY r.dig_key LIMIT 500
