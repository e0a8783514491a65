// Store chunks of compressed spans. A chunk's key is its hash, so a duplicate adds nothing.
UNWIND $chunks AS chunk
MERGE (n:DigTagSpans {dig_key: chunk.dig_key})
ON CREATE SET n += chunk
