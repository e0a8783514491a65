"""Selecting the runs to analyse together."""

from collections.abc import Iterable

from dig_tag.errors import NotFound
from dig_tag.store import runs
from dig_tag.store.database import Database
from dig_tag.store.readers.lookup import find_run_ids


def select_runs(
    db: Database, names: Iterable[str] = (), tag: str | None = None, conversation: str | None = None
) -> list[str]:
    """Return the runs in `names`, or all runs oldest first, that match `tag` and `conversation`."""
    named = list(dict.fromkeys(run for name in names for run in resolve_run_group(db, name)))
    if named and tag is None and conversation is None:
        return named
    matching = find_run_ids(db, tag, conversation)
    selected = list(filter(set(matching).__contains__, named)) if named else matching
    filters = {"tag": tag, "conversation": conversation}
    conditions = [f"{name} {value!r}" for name, value in filters.items() if value is not None]
    if conditions and not selected:
        subject = "no run among those named" if named else "no run"
        raise NotFound(
            f"{subject} has the {' and the '.join(conditions)}; `dig-tag runs --json` lists both"
        )
    return selected


def resolve_run_group(db: Database, name: str) -> list[str]:
    """`name` is a run, `tag:NAME`, `conversation:ID`, or a bare tag."""
    if name == "last" or runs.find_exact_run(db, name):
        return [runs.resolve_run_id(db, name)]
    match name.partition(":"):
        case "tag", ":", tag:
            return select_runs(db, tag=tag)
        case "conversation", ":", conversation:
            return select_runs(db, conversation=conversation)
    # An exact tag takes precedence over a prefix of a run id.
    return find_run_ids(db, name, None) or [runs.resolve_run_id(db, name)]
