// Give a chunk of spans new content and its new key. An equal chunk is replaced by it.
MATCH (n:DigTagSpans {dig_key: $old_key})
OPTIONAL MATCH (equal:DigTagSpans {dig_key: $chunk.dig_key})
DETACH DELETE equal
SET n += $chunk
