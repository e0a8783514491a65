// The runs in $runs that are not being loaded or deleted.
UNWIND $runs AS run_id
MATCH (r:Run {dig_key: run_id}) WHERE r.status <> 'loading'
RETURN r, run_id, r.outcome AS outcome, r.score AS score
