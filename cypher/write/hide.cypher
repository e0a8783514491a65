// Hide a run from every command while it is loaded, by $loader, or deleted in several transactions.
MERGE (r:Run {dig_key: $run})
SET r.status = 'loading', r.loader = $loader, r.revision = coalesce(r.revision, 0) + 1
