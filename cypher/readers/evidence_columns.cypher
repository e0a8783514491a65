// Fragment: the columns of EvidenceRow except `seq`, for the evidence e.
e.id AS id, e.source AS source, e.verdict AS verdict, e.target AS version
