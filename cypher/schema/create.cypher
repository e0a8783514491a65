// Mark the store as created, once its indexes are online.
CALL db.awaitIndexes(300)
MERGE (store:DigTagStore {dig_key: 'store'})
ON CREATE SET store.schema_version = $version, store.name = 'dig-tag',
  store.migrations = $migrations, store.redaction_key = $key
