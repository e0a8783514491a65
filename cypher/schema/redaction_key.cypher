// The key of the placeholders that replace secrets.
MATCH (store:DigTagStore {dig_key: 'store'})
RETURN store.redaction_key AS key
