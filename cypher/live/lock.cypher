// Lock a run until the transaction ends, and read it. Unlike write/lock, this creates nothing.
CYPHER replan=skip
MATCH (n:Run {dig_key: $run}) USING INDEX n:Run(dig_key)
SET n.locked = true REMOVE n.locked
WITH n WHERE keys(n) <> [] // The run may have been deleted during the wait for the lock.
RETURN EXISTS { (:DigTagManifest {dig_key: $run}) } AS ingested,
  // include read/properties
  AS properties
