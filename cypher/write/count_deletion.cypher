// Count a delete, so that reads of several runs can tell that one began while they ran.
MATCH (store:DigTagStore {dig_key: 'store'})
SET store.deletion_count = coalesce(store.deletion_count, 0) + 1
