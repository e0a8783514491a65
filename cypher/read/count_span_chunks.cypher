// The number of span chunks in $keys that are stored.
UNWIND $keys AS key
MATCH (n:DigTagSpans {dig_key: key}) USING INDEX n:DigTagSpans(dig_key)
RETURN count(n) AS found
