// The event $key, with its delivery to $agent.
CYPHER replan=skip
MATCH (e:Event {dig_key: $key}) USING INDEX e:Event(dig_key)
// include live/event
