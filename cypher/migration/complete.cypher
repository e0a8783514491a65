// Record a migration as completed.
MATCH (store:DigTagStore {dig_key: 'store'})
WHERE NOT $name IN store.migrations
SET store.migrations = store.migrations + $name
