CALL (run) {
  MATCH (r:Run) WHERE r.dig_key STARTS WITH coalesce(run, '') AND r.status <> 'loading'
    AND r.dig_key = coalesce(run, r.dig_key)
  RETURN r ORDER BY r.stored_at DESC, r.seq DESC LIMIT 1
}
