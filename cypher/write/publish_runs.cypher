// Finish writing runs: make them visible, and store their manifests.
UNWIND $runs AS row
MATCH (r:Run {dig_key: row.run})
SET r.status = row.status, r.loader = null, r.prefix = row.prefix, r.source = row.source,
  r.revision = row.revision, r.stored_at = datetime({epochMillis: row.stored_at})
MERGE (manifest:DigTagManifest {dig_key: row.run})
SET manifest.data = row.manifest, manifest.words = row.words, manifest.revision = row.revision
RETURN count(r) AS published_count
