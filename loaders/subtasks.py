"""What to-dos and jobs share: each is split from a parent task and later joined into a result."""

from collections import defaultdict

from dig_tag.loaders.builder import TaskBoard, TaskDefinition
from dig_tag.model.records import Call


class SubtaskTracker:
    """Tracks finished subtasks by group, until an answer or a job's result joins the group."""

    def __init__(self, board: TaskBoard) -> None:
        self._board = board
        self._groups: dict[str, str | None] = {}
        self._finished: dict[str | None, dict[str, None]] = defaultdict(dict)  # Ordered sets.
        self._generated_ids: set[str] = set()

    def generate_ids(self, call: Call, kind: str, id_count: int) -> list[str]:
        """Return `id_count` unused task ids, such as `CALL_ID/todo1`."""
        task_ids = []
        for number in range(1, id_count + 1):
            while (task := f"{call.id}/{kind}{number}") in self._generated_ids:
                number += id_count
            self._generated_ids.add(task)
            task_ids.append(task)
        return task_ids

    def create_subtasks(
        self, call: Call, parent: str | None, definitions: list[TaskDefinition], kind: str
    ) -> None:
        """Split the subtasks from `parent`, or open them if `parent` is None."""
        if parent is None:
            for definition in definitions:
                self._board.open(call, *definition, kind)
        elif definitions:
            self._board.split(call, parent, definitions, kind)

    def add_to_group(self, task: str, group: str | None) -> None:
        self._groups[task] = group

    def apply_status(self, call: Call, task: str) -> None:
        """Update the finished set of the task's group, and close the task if its status is final.

        A failed task stays open, because it can be retried.
        """
        status = self._board.heads[task].state["status"]
        if task in self._groups:
            finished = self._finished[self._groups[task]]
            if status in ("completed", "failed"):
                finished[task] = None
            else:
                finished.pop(task, None)
        if status in ("completed", "cancelled"):
            self._board.close(call, task)

    def pop_finished(self, group: str | None) -> list[str]:
        """Remove and return the subtasks of `group` that have completed or failed."""
        return list(self._finished.pop(group, ()))
