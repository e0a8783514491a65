// The new input events of the activation a. An event is dated by the call that returned it.
MATCH (a)<-[:INPUT_TO]-(e)
OPTIONAL MATCH (e)<-[:RETURNED]-(c)<-[:MADE]-(producer)
RETURN e.id AS event, coalesce(c.seq, e.seq) AS seq, e.origin AS origin, producer.agent AS agent,
  e.name AS caption
