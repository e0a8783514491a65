// The tool calls that the activation a had made by $until, grouped by tool and failure.
MATCH (a)-[:MADE]->(c) WHERE c.seq <= $until AND c.kind <> 'model' AND NOT c.inferred
RETURN c.tool AS tool, c.error_type IS NOT NULL AS failed, count(*) AS call_count
