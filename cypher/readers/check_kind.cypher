// Fragment: `test`, `build` or `lint` if the evidence e is a command's result, and otherwise null.
CASE WHEN e.payload STARTS WITH '{"check":"' THEN split(left(e.payload, 40), '"')[3] END
