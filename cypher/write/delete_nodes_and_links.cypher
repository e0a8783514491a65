// Delete the first $removed_count nodes of $lists.known, and the relationships that the rest own.
// include read/known
CALL (known) {
  UNWIND known[$removed_count..] AS n
  // include read/owned
  WITH DISTINCT link
  DELETE link
}
FOREACH (n IN known[..$removed_count] | DETACH DELETE n)
RETURN size(known) AS found
