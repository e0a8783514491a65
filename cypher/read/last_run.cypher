// The run most recently added or changed; of those from one ingest, the one that ran last.
MATCH (r:Run)
WHERE r.dig_key IS NOT NULL AND r.status <> 'loading'
WITH r ORDER BY r.stored_at DESC, r.seq DESC LIMIT 1
// include read/run_state
