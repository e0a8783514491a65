"""The results of the library queries for a run, in the format of the conformance files."""

COUNT_COLUMNS = ("agents", "activations", "events", "calls", "versions", "actions", "evidence")


def read_answers(store, run, events):
    def read_rows(name, **parameters):
        return store.table(name, run=run, **parameters).to_dicts()

    def read_column(name, key, **parameters):
        return sorted(row[key] for row in read_rows(name, **parameters))

    def describe_version(row):
        id = row["version"]
        [attribution] = read_rows("attribution", version=id)
        assert all(attribution[key] == row[key] for key in ("op", "activation", "agent"))
        return {
            "identity": row["task"],
            "lineage": read_column("lineage", "version", version=id),
            "descendants": read_column("descendants", "version", version=id),
            "evidence": read_column("evidence", "evidence", version=id),
            "tool": row["op"],
            "activation": row["activation"],
            "agent": row["agent"],
        }

    [summary], frontier, tasks = read_rows("runs"), read_rows("frontier"), read_rows("tasks")
    return {
        "counts": {name: summary[name] for name in COUNT_COLUMNS},
        "frontier": sorted(row["version"] for row in frontier),
        "open_frontier": sorted(row["version"] for row in frontier if not row["closed"]),
        "open_identities": sorted(row["task"] for row in tasks if not row["closed"]),
        "closed_identities": sorted(row["task"] for row in tasks if row["closed"]),
        "versions": {row["version"]: describe_version(row) for row in read_rows("versions")},
        "ancestry": {event: read_column("ancestry", "event", event=event) for event in events},
        "interaction_edges": sorted(store.table("topology", run=run).rows),
        "flow_edges": sorted(store.table("flow", run=run).rows),
    }
