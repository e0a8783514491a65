"""Converts to-do lists, given whole or item by item, to task operations.

A new item is a SPLIT of its parent task into itself and the item. Changed text is an EDIT, a
changed status or owner is an UPDATE, and completion is an UPDATE followed by a CLOSE.
"""

from collections import defaultdict, deque
from difflib import SequenceMatcher
from itertools import islice
from typing import Any, NamedTuple

from dig_tag.loaders.builder import TaskBoard
from dig_tag.loaders.subtasks import SubtaskTracker
from dig_tag.model.records import Call

_UNFINISHED_STATUSES = ("pending", "in_progress")
_MIN_SIMILARITY = 0.51  # The fraction of its words, in order, that a reworded item retains.
_EQUAL_KEY_BONUS = 0.4  # An equal key is not conclusive, because a new list restarts at 1.
_MAX_CANDIDATES = 8  # Removed items that are compared with each new item.
_MAX_COMPARED_WORDS = 200


class TodoItem(NamedTuple):
    """The fields that a source gives for a to-do. `key` is the source's id for it."""

    goal: str | None = None
    status: str | None = None
    owner: str | None = None
    result: str | None = None
    key: str | None = None


class TodoTracker:
    """The to-dos of one run. `group` parameters are the groups of `SubtaskTracker`."""

    def __init__(self, board: TaskBoard) -> None:
        self.board = board
        self.subtasks = SubtaskTracker(board)
        # The last snapshot of each context, as (key, task id) pairs.
        self._snapshots: dict[str, list[tuple[str | None, str]]] = {}
        self._started_by_context: dict[str, dict[str, None]] = defaultdict(dict)
        self._tasks_by_owner: dict[str, dict[str, None]] = defaultdict(dict)

    def add_items(
        self,
        call: Call,
        context_id: str,
        parent: str | None,
        items: list[TodoItem],
        group: str | None = None,
    ) -> list[str]:
        """Create a subtask of `parent` for each item, and return the task ids."""
        task_ids = self.subtasks.generate_ids(call, "todo", len(items))
        definitions = [
            (task, item.goal, {"status": "pending"} | _build_state(item))
            for task, item in zip(task_ids, items, strict=True)
        ]
        self.subtasks.create_subtasks(call, parent, definitions, "todo")
        for task in task_ids:
            self.subtasks.add_to_group(task, group)
            self._apply_state(call, context_id, task)
        return task_ids

    def update_item(
        self, call: Call, context_id: str, task: str, item: TodoItem, parts: list[str] | None = None
    ) -> None:
        """Apply the fields of `item` to `task`, and join the tasks `parts` into it."""
        previous_head = self.board.heads[task]
        if item.goal:
            self.board.edit(call, task, item.goal)
        self.board.join(call, task, parts or [], previous_head.state | _build_state(item))
        if self.board.heads[task] is not previous_head or item.status == "in_progress":
            self._apply_state(call, context_id, task)

    def apply_snapshot(
        self,
        call: Call,
        context_id: str,
        parent: str | None,
        items: list[TodoItem],
        group: str | None = None,
    ) -> None:
        """Replace a context's list with `items`, and cancel unfinished items that are absent."""
        previous = self._snapshots.get(context_id, [])
        tasks_by_index = self._match_items(previous, items)
        retained = set(tasks_by_index.values())
        for _, task in previous:
            if task not in retained and self.get_status(task) in _UNFINISHED_STATUSES:
                self.update_item(call, context_id, task, TodoItem(status="cancelled"))
        for index, task in sorted(tasks_by_index.items()):
            self.update_item(call, context_id, task, items[index])
        new_indexes = [index for index in range(len(items)) if index not in tasks_by_index]
        new_items = [items[index] for index in new_indexes]
        new_tasks = self.add_items(call, context_id, parent, new_items, group)
        tasks_by_index.update(zip(new_indexes, new_tasks, strict=True))
        self._snapshots[context_id] = [
            (item.key, tasks_by_index[index]) for index, item in enumerate(items)
        ]

    def get_status(self, task: str) -> Any:
        return self.board.heads[task].state["status"]

    def find_active_todo(self, context_id: str, agent: str) -> str | None:
        """Return the to-do that a context started last and has not finished or reassigned."""
        started = self._started_by_context[context_id]
        while started:
            task = next(reversed(started))
            state = self.board.heads[task].state
            if state["status"] == "in_progress" and state.get("owner", agent) == agent:
                return task
            del started[task]
        return None

    def clear_active_todos(self, context_id: str) -> None:
        """Leave the context with no active to-do until it marks one `in_progress` again."""
        self._started_by_context.pop(context_id, None)

    def find_owned_todo(self, owner: str) -> str | None:
        """Return the oldest to-do that `owner` has in progress, or else its oldest pending one."""
        heads = self.board.heads
        owned = self._tasks_by_owner[owner] = {
            task: None
            for task in self._tasks_by_owner[owner]
            if self.get_status(task) in _UNFINISHED_STATUSES
            and heads[task].state.get("owner") == owner
        }
        return min(owned, key=lambda task: self.get_status(task) != "in_progress", default=None)

    def _apply_state(self, call: Call, context_id: str, task: str) -> None:
        self.subtasks.apply_status(call, task)
        state = self.board.heads[task].state
        if state["status"] == "in_progress":
            self._started_by_context[context_id][task] = None
        if "owner" in state:
            self._tasks_by_owner[state["owner"]][task] = None

    def _match_items(
        self, previous: list[tuple[str | None, str]], items: list[TodoItem]
    ) -> dict[int, str]:
        """Map indexes of `items` to tasks in `previous`, by equal text and then by similarity."""
        heads, tasks_by_index = self.board.heads, {}
        tasks_by_goal: dict[Any, deque[str]] = defaultdict(deque)
        for _, task in previous:
            tasks_by_goal[heads[task].goal].append(task)
        for index, item in enumerate(items):
            if equal_tasks := tasks_by_goal.get(item.goal):
                task = equal_tasks.popleft()
                # An item that an answer joined and that is listed as unfinished is a new task.
                if not (heads[task].is_joined and item.status in _UNFINISHED_STATUSES):
                    tasks_by_index[index] = task
        matched = set(tasks_by_index.values())
        candidates = {
            task: key for key, task in previous if task not in matched and not heads[task].is_joined
        }
        for index, item in enumerate(items):
            if index not in tasks_by_index and (match := self._find_similar_task(item, candidates)):
                tasks_by_index[index] = match
                del candidates[match]
        return tasks_by_index

    def _find_similar_task(self, item: TodoItem, candidates: dict[str, str | None]) -> str | None:
        words = (item.goal or "").lower().split()[:_MAX_COMPARED_WORDS]
        best_task, threshold = None, _MIN_SIMILARITY
        for task, key in islice(candidates.items(), _MAX_CANDIDATES):
            if self.get_status(task) not in (*_UNFINISHED_STATUSES, item.status):
                continue  # A finished item that is removed was replaced, not reworded.
            task_words = str(self.board.heads[task].goal).lower().split()[:_MAX_COMPARED_WORDS]
            similarity = SequenceMatcher(None, task_words, words).ratio()
            if key is not None and key == item.key:
                similarity += _EQUAL_KEY_BONUS
            if similarity >= threshold:
                best_task, threshold = task, similarity + 1e-9  # The first of equal matches wins.
        return best_task


def _build_state(item: TodoItem) -> dict[str, str]:
    fields = {"status": item.status, "owner": item.owner, "result": item.result}
    return {name: value for name, value in fields.items() if value}
