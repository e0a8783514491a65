"""Selecting the runs that `prune` deletes. A doubtful filter is an error, never a wider match."""

from difflib import get_close_matches

from dig_tag.errors import BadInput, NotFound
from dig_tag.store import runs
from dig_tag.store.database import Database
from dig_tag.store.parameters import parse_parameter


def select_runs(
    db: Database, older_than: str | None, tag: str | None, keep: list[str]
) -> list[str]:
    """Return the ids of the runs that match `older_than` and `tag`, and have no tag in `keep`."""
    if older_than is None and tag is None:
        raise BadInput("say which runs to delete, with --older-than or --tag")
    if "" in (older_than, tag):  # Usually an unset shell variable.
        raise BadInput(f"--{'tag' if tag == '' else 'older-than'} is empty; nothing was deleted")
    before = parse_parameter("older_than", "time", older_than) if older_than else None
    stored_tags = runs.list_tags(db) if keep else []
    for kept_tag in keep:
        if kept_tag not in stored_tags:
            by_lower_case = {stored.lower(): stored for stored in stored_tags}
            similar = get_close_matches(kept_tag.lower(), by_lower_case, n=1)
            hint = f"; did you mean {by_lower_case[similar[0]]!r}?" if similar else ""
            raise NotFound(f"no run has the --keep tag {kept_tag!r}, so nothing was deleted{hint}")
    return list(runs.iterate_run_ids(db, before, tag, keep))
