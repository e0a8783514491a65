"""The turns of a conversation. Each turn is a task of the kind `request`."""

from bisect import bisect_right
from collections import defaultdict

from dig_tag.analysis.why.model import OtherResult
from dig_tag.store.readers.rows import TaskRow, WriteRow
from dig_tag.store.readers.run import RunReader


def list_turns(reader: RunReader) -> list[TaskRow]:
    """Return the user's requests, except those whose work continued under another task."""
    return [task for task in reader.frontier_tasks.values() if task.kind == "request"]


def group_writes_by_turn(writes: list[WriteRow], turns: list[TaskRow]) -> list[list[str]]:
    """Return the distinct resources that were written during each of `turns`."""
    start_seqs = [turn.opened_seq for turn in turns]
    resources: dict[int, dict[str, None]] = defaultdict(dict)
    for write in writes:
        resources[bisect_right(start_seqs, write.seq) - 1][write.resource] = None
    return [list(resources[index]) for index in range(len(turns))]


def list_results(reader: RunReader) -> dict[str, OtherResult]:
    """Return, by task id, each turn or, if the run has no turns, each version on the frontier."""
    if turns := list_turns(reader):
        written = group_writes_by_turn(reader.writes, turns)
        return {
            turn.id: OtherResult(
                id=f"turn-{index + 1}", goal=turn.name, status=turn.status, wrote=written[index]
            )
            for index, turn in enumerate(turns)
        }
    return {
        task.id: OtherResult(id=task.version, goal=task.name, status=task.status)
        for task in reader.frontier_tasks.values()
    }
