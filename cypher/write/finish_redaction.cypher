// Advance the revision of a run whose text was redacted in place, and update its manifest.
MATCH (r:Run {dig_key: $run})
SET r.revision = r.revision + 1
WITH r
MATCH (manifest:DigTagManifest {dig_key: $run})
SET manifest.data = $manifest, manifest.revision = manifest.revision + 1,
  manifest.words = CASE WHEN manifest.words IS NOT NULL THEN $words END
