// Set the store's schema version, give it a redaction key, and list its completed migrations.
MATCH (store:DigTagStore {dig_key: 'store'})
SET store.schema_version = $version, store.redaction_key = coalesce(store.redaction_key, $key),
  store.migrations = coalesce(store.migrations, [])
RETURN store.migrations AS migrations
