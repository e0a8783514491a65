// The ids of the visible runs that have this tag and conversation, oldest first.
MATCH (r:Run)
WHERE r.dig_key IS NOT NULL AND r.status <> 'loading'
  AND ($conversation IS NULL OR r.conversation = $conversation)
  AND ($tag IS NULL OR $tag IN r.tags)
WITH r ORDER BY coalesce(r.at, r.stored_at), r.id DESC
RETURN collect(r.id) AS runs
