// Revoke a loader's ownership of a hidden run. Returns no row if the run is not hidden.
MATCH (r:Run {dig_key: $run})
SET r.locked = true REMOVE r.locked
WITH r WHERE r.status = 'loading'
REMOVE r.loader
RETURN r.dig_key AS run
