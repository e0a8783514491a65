// Part of an expression: the length of the main value of n.
size(coalesce(n.payload, n.args, n.state, ''))
