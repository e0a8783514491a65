// The runs whose graphs contain an unkeyed placeholder. $prefix is empty.
CALL () {
  // include read/run_nodes
  RETURN n, n.run AS run
  UNION ALL
  MATCH (n:Run) WHERE n.dig_key IS NOT NULL
  RETURN n, n.dig_key AS run
}
WITH n, run
WHERE any(name IN keys(n) WHERE n[name] CONTAINS '[REDACTED:'
  AND n[name] =~ '(?s).*\\[REDACTED:[0-9a-f]{10}\\].*')
RETURN DISTINCT run
