// Add a user's annotations to a run. A repeat only moves its time forward.
UNWIND $annotations AS annotation
MERGE (e:Evidence {dig_key: annotation.dig_key})
WITH e, annotation WHERE e.seq IS NULL OR e.seq < annotation.seq
SET e += annotation, e.at = datetime.fromepoch(annotation.at / 1000000000, annotation.at % 1000000000)
