// The task actions of the run r, in order.
MATCH (x:TaskAction) WHERE x.dig_key STARTS WITH r.prefix
RETURN x.op AS op, x.inputs AS inputs, x.outputs AS outputs ORDER BY x.seq, x.step
