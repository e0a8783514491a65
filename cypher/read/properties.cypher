// Part of an expression: the properties of n, with its times in nanoseconds.
n {.*, at: n.at.epochSeconds * 1000000000 + n.at.nanosecond,
       ended_at: n.ended_at.epochSeconds * 1000000000 + n.ended_at.nanosecond}
