// The events that were new to an activation, or listed for it, oldest first.
CYPHER replan=skip
MATCH (x:Activation {dig_key: $key}) USING INDEX x:Activation(dig_key)
MATCH (x)<-[:INPUT_TO]-(e:Event)
WITH e ORDER BY e.at, size(e.id), e.id
// include live/event
