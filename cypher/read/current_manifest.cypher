// A run's manifest, unless a live writer has added to the run since it was written.
MATCH (r:Run {dig_key: $run}), (manifest:DigTagManifest {dig_key: $run})
WHERE manifest.revision = r.revision
RETURN manifest.data AS data
