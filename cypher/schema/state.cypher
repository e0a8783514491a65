// The store's schema version and completed migrations. There is no row if it was never created.
MATCH (store:DigTagStore {dig_key: 'store'})
RETURN store.schema_version AS version, coalesce(store.migrations, []) AS migrations,
  EXISTS { MATCH (:DigTagPending) } AS has_pending_spans
