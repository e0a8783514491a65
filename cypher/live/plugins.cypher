// The functions that plugins have added to the server.
SHOW USER DEFINED FUNCTIONS YIELD name
