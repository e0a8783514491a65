// The evidence on a version or a run that has $fingerprint, excluding annotations.
CYPHER replan=skip
// include read/known
UNWIND known AS target
MATCH (target)<-[:ABOUT]-(n:Evidence) WHERE n.fingerprint = $fingerprint AND n.annotation IS NULL
RETURN
  // include read/properties
  AS properties
