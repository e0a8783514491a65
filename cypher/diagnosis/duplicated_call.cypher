// Which agents made the same tool calls and got the same results? Repeating a check is not waste.
// Parameters: run: Run
// Columns: severity, ids, message, file, line
MATCH (r:Run {dig_key: $run}) WHERE r.status <> 'loading'
MATCH (r)-[:HAS_AGENT]->()-[:RAN]->(a)-[:MADE]->(c {kind: 'environment'})
WITH coalesce(a.context, a.agent) AS context, a.agent AS agent, collect(c) AS calls
UNWIND calls AS c
WITH context, agent, size(calls) AS total, c, c.args AS args
WHERE args <> '{}' AND c.error IS NULL
WITH c.tool AS tool, args, count(DISTINCT context) AS contexts,
  collect({call: c, context: context, agent: agent, total: total}) AS identical
WHERE contexts > 1
UNWIND identical AS entry
WITH tool, args, entry, entry.call AS c
WHERE NOT EXISTS { (c)-[:ATTACHED|SENT]->() }
WITH tool, args, entry, [(c)-[:RETURNED]->(e) | e.payload] AS result ORDER BY c.seq
WITH tool, args, result, collect(entry) AS same
UNWIND same[1..] AS repeat
WITH same[0] AS first, repeat WHERE repeat.context <> first.context
WITH first, repeat ORDER BY repeat.call.seq
WITH first.agent AS earlier, repeat.agent AS later, repeat.context AS context, repeat.total AS total,
  collect(first.call) AS originals, collect(repeat.call) AS repeats
// Agents often look at the same few things. It is waste when that is most of what one of them did.
RETURN CASE WHEN 2 * size(repeats) > total THEN 'warning' ELSE 'info' END AS severity,
  [c IN originals + repeats | c.id] AS ids,
  later + ' repeated ' + size(repeats) + ' of ' + CASE earlier WHEN later THEN 'another ' ELSE '' END
    + earlier + "'s tool calls with the same result, starting with " + repeats[0].tool + ' '
    + left(repeats[0].args, 80) AS message,
  repeats[0].file AS file, repeats[0].line AS line
