// The end of a library query: its rows, unless a delete of $run began while they were read.
MATCH (visible:Run {dig_key: $run}) USING INDEX visible:Run(dig_key)
WHERE visible.status <> 'loading'
RETURN rows
