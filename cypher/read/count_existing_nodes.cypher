// The number of nodes in $lists.known that exist.
// include read/known
RETURN size(known) AS found
