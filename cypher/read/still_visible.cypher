// Part of a statement: drops the run r if a delete began while it was read. `r.status` is cached.
WITH * WHERE properties(r).status <> 'loading'
