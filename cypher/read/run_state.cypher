// Part of a statement: the id of the run r, and the values that change when it is written.
RETURN r.dig_key AS run, elementId(r) AS node, r.revision AS revision,
  r.stored_at.epochMillis AS stored_at
