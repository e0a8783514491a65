// The version $version and every version that it was made from.
MATCH (start:TaskVersion {dig_key: $prefix + $version})
WITH start LIMIT 1
MATCH (start)<-[:PRODUCED|CONSUMED_BY*0..]-(v)
WITH DISTINCT v
WHERE v:TaskVersion
OPTIONAL MATCH (v)<-[:PRODUCED]-(x)
RETURN v.id AS id, v.task AS task, v.seq AS seq, x.op AS op, coalesce(x.inputs, []) AS inputs
