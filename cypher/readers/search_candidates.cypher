// The runs that may contain all of $tokens, newest first. A run's stored vocabulary excludes it
// only if that vocabulary is of the run's current revision.
MATCH (r:Run) WHERE r.dig_key IS NOT NULL AND r.status <> 'loading'
  AND ($project IS NULL OR toLower(r.project) CONTAINS toLower($project))
OPTIONAL MATCH (m:DigTagManifest {dig_key: r.dig_key})
WITH r, CASE WHEN m.revision = r.revision AND coalesce(r.annotations, 0) = 0 THEN m.words END AS words
WHERE words IS NULL OR all(token IN $tokens WHERE words CONTAINS token)
RETURN r.dig_key AS id ORDER BY coalesce(r.at, r.stored_at) DESC, r.id
