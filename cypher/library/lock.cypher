// Take a library's write lock, and set any $properties.
MATCH (l:Library {dig_key: $library})
SET l.locked = true REMOVE l.locked
WITH l WHERE keys(l) <> [] // Another transaction may have deleted it during the lock wait.
SET l += $properties
RETURN l {.revision, .frozen, .pool, .creator} AS properties
