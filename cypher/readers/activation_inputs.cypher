// The new input events of the activation a.
MATCH (a)<-[:INPUT_TO]-(e)
RETURN e.id AS event, head([(e)<-[:RETURNED]-(c) | c.id]) AS call
