// Whether the database holds any node other than the DigTagStore marker, including others' data.
RETURN EXISTS { MATCH (n) WHERE NOT n:DigTagStore } AS has_data
