// The number of deletes that have begun in this store.
MATCH (store:DigTagStore {dig_key: 'store'})
RETURN store.deletion_count AS deletion_count
