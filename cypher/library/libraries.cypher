// The libraries in the store.
MATCH (l:Library) WHERE l.dig_key IS NOT NULL
RETURN l.dig_key AS library, l.revision AS revision, l.frozen AS frozen, l.creator AS creator
ORDER BY library
