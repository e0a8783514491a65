// The events in $ids, with the first $length characters of each payload.
UNWIND $ids AS event_id
MATCH (e:Event {dig_key: $prefix + event_id})
RETURN left(e.payload, $length) AS payload,
  e.id AS id, e.seq AS seq, e.origin AS origin, head([(e)<-[:RETURNED]-(c) | c.id]) AS call,
  e.source_id AS source_id, e.file AS file, e.line AS line
