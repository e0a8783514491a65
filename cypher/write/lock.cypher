// Lock runs until the transaction ends, creating those that are new, and return their state.
// A run that was deleted while this waited for it has no properties, and gets no row.
UNWIND $runs AS run
MERGE (r:Run {dig_key: run})
ON CREATE SET r.status = 'new', r.revision = 0
SET r.locked = true REMOVE r.locked
WITH r, run WHERE keys(r) <> []
OPTIONAL MATCH (manifest:DigTagManifest {dig_key: run})
RETURN run, r.status AS status, r.revision AS revision, r.source AS source,
  coalesce(r.annotated, false) AS annotated, manifest.data AS manifest
