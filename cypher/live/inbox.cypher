// The events that reached an agent, in order of arrival, after the first $skip. A delivery with no
// seq was implied by the first of the agent's activations that listed the event as an input.
CYPHER replan=skip
MATCH (to:Agent {dig_key: $key}) USING INDEX to:Agent(dig_key)
MATCH (to)<-[d:DELIVERED_TO]-(e:Event) WHERE d.first
WITH e, CASE WHEN d.seq IS NOT NULL THEN [d.seq, coalesce(d.step, 0)] ELSE head(COLLECT {
  MATCH (e)-[:INPUT_TO]->(x:Activation) WHERE x.agent = $agent
  RETURN [x.seq, head([i IN range(0, size(x.inputs) - 1) WHERE x.inputs[i] = e.id])] ORDER BY x.seq
}) END AS sort_key
WITH e ORDER BY sort_key SKIP $skip
// include live/event
