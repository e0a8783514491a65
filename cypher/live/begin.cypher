// Mark a run that this transaction created as live, which makes it visible.
MATCH (r:Run {dig_key: $run})
SET r.status = 'live', r.prefix = $prefix, r.source = 'recorder', r.revision = 1,
  r.stored_at = datetime()
