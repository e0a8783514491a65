"""Reading parts of one run on demand, within one transaction."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any, Literal, NamedTuple

from dig_tag.model.values import decode_value
from dig_tag.store import runs
from dig_tag.store.changes import get_key_prefix
from dig_tag.store.database import Row, Transaction
from dig_tag.store.readers import rows
from dig_tag.store.readers.binding import RowQuery
from dig_tag.store.readers.whole_runs import OUTLINES, RunOutline

_ALL_TASKS = RowQuery("all_tasks", rows.TaskRow)
_FRONTIER_TASKS = RowQuery("frontier_tasks", rows.TaskRow)
_TASKS_BY_ID = RowQuery("tasks_by_id", rows.TaskRow)
_LINEAGE = RowQuery("version_lineage", rows.VersionRow)
_VERSION_CONTENTS = RowQuery("version_contents", rows.VersionContent)
_NEXT_VERSION = RowQuery("next_version", rows.IdRow)
_CALL_DETAIL = RowQuery("call_detail", rows.CallDetail)
_CALL_TEXTS = RowQuery("call_texts", rows.CallText)
_CALL_GROUPS = RowQuery("call_groups", rows.CallGroup)
_LAST_CALL = RowQuery("last_call", rows.IdRow)
_REPRESENTATIVE_CALL = RowQuery("representative_call", rows.IdRow)
_ANCESTOR_ACTIVATIONS = RowQuery("ancestor_activations", rows.ActivationRow)
_ACTIVATION_CONTEXTS = RowQuery(
    "activation_contexts",
    rows.ActivationContext,
    inputs=RowQuery("activation_input_details", rows.InputDetail, imports="a"),
)
_ACTIVATION_PROGRESS = RowQuery(
    "activation_progress",
    rows.ActivationProgress,
    tool_counts=RowQuery("activation_tool_counts", rows.ToolCount, imports="a"),
)
_EVENTS = RowQuery("events_by_id", rows.EventRow)
_UNREAD_MESSAGES = RowQuery("unread_messages", rows.UnreadMessage)
_WRITES = RowQuery("writes", rows.WriteRow)
_LAST_ACCESSES = RowQuery("last_accesses", rows.AccessRow)
_EVIDENCE = RowQuery("evidence_details", rows.EvidenceDetail)
_EVIDENCE_PAYLOAD = RowQuery("evidence_payload", rows.PayloadRow)
_NODES_BY_PREFIX = RowQuery("nodes_by_prefix", rows.NodeReference)
_MENTIONS = RowQuery("mentions", rows.MentionRow)


class TextPattern(NamedTuple):
    """A search for `text` in lower-case encoded JSON."""

    text: str
    literal: str  # A substring of every match.
    regex: str  # Valid in both Python and Neo4j.


class RunReader:
    """The properties are read on first use and then cached. Tasks are in order of opening."""

    def __init__(self, tx: Transaction, run: str) -> None:
        self.run = run
        self._tx, self._prefix = tx, get_key_prefix(run)
        self._version_contents: dict[str, rows.VersionContent] = {}

    @cached_property
    def properties(self) -> Row:
        """The properties of the Run node. Raises NotFound if the run is not visible."""
        return runs.read_run_properties(self._tx, self.run)

    @cached_property
    def tasks(self) -> dict[str, rows.TaskRow]:
        return self._read_task_index(_ALL_TASKS)

    @cached_property
    def frontier_tasks(self) -> dict[str, rows.TaskRow]:
        """The tasks with a version on the frontier, which are often far fewer than `tasks`."""
        return self._read_task_index(_FRONTIER_TASKS)

    @cached_property
    def writes(self) -> list[rows.WriteRow]:
        return sorted(self._read_rows(_WRITES), key=lambda write: (write.seq, write.resource))

    @cached_property
    def evidence(self) -> list[rows.EvidenceDetail]:
        if not (self.properties["evidence"] or self.properties.get("annotations")):
            return []
        evidence = self._read_rows(_EVIDENCE)
        for item in evidence:
            item.payload = decode_value(item.payload)
        return sorted(evidence, key=lambda item: (item.seq, item.id))

    def read_outline(self) -> RunOutline:
        if outline := OUTLINES.read_first_row(self._tx, runs=[self.run]):
            return outline
        raise runs.create_not_found_error(self.run)

    def read_tasks(self, ids: Iterable[str]) -> dict[str, rows.TaskRow]:
        """Return the tasks in `ids` that exist, together with `frontier_tasks`."""
        other_ids = [id for id in ids if id not in self.frontier_tasks]
        others = self._read_task_index(_TASKS_BY_ID, ids=other_ids) if other_ids else {}
        return self.frontier_tasks | others

    def read_lineage(self, version: str) -> dict[str, rows.VersionRow]:
        return {row.id: row for row in self._read_rows(_LINEAGE, version=version)}

    def read_version_contents(self, ids: Iterable[str]) -> dict[str, rows.VersionContent]:
        """Return the versions in `ids`, together with every version that was read earlier."""
        if new_ids := list(set(ids) - self._version_contents.keys()):
            for row in self._read_rows(_VERSION_CONTENTS, ids=new_ids):
                row.goal, row.rule, row.state = map(decode_value, (row.goal, row.rule, row.state))
                self._version_contents[row.id] = row
        return self._version_contents

    def read_version_content(self, id: str) -> rows.VersionContent:
        return self.read_version_contents([id])[id]

    def find_next_version(self, call: str, task: str | None) -> str | None:
        return self._find_id(_NEXT_VERSION, call=call, task=task)

    def read_call(self, id: str) -> rows.CallDetail:
        return self._read_rows(_CALL_DETAIL, call=id)[0]

    def read_call_texts(
        self, ids: Iterable[str], max_length: int = rows.MAX_TEXT_LENGTH
    ) -> dict[str, rows.CallText]:
        texts = self._read_rows(_CALL_TEXTS, ids=list(ids), length=max_length)
        return {text.id: text for text in texts}

    def read_call_groups(self, since: int, until: int) -> list[rows.CallGroup]:
        groups = self._read_rows(_CALL_GROUPS, since=since, until=until)
        return sorted(groups, key=lambda group: group.first_seq)

    def find_last_call(self) -> str | None:
        return self._find_id(_LAST_CALL)

    def find_representative_call(
        self, kind: Literal["action", "activation", "event"], id: str
    ) -> str | None:
        keys = dict.fromkeys(("action", "activation", "event")) | {kind: self._prefix + id}
        return self._find_id(_REPRESENTATIVE_CALL, **keys)

    def read_ancestor_activations(self, call: str) -> list[rows.ActivationRow]:
        return self._read_rows(_ANCESTOR_ACTIVATIONS, call=call)

    def read_activation_contexts(self, ids: Iterable[str]) -> list[rows.ActivationContext]:
        return self._read_rows(_ACTIVATION_CONTEXTS, ids=list(ids))

    def read_activation_progress(
        self, ids: Iterable[str], until: int
    ) -> dict[str, rows.ActivationProgress]:
        progress = self._read_rows(_ACTIVATION_PROGRESS, ids=list(ids), until=until)
        return {row.id: row for row in progress}

    def read_events(
        self, ids: Iterable[str], max_length: int = rows.MAX_TEXT_LENGTH
    ) -> dict[str, rows.EventRow]:
        return {row.id: row for row in self._read_rows(_EVENTS, ids=list(ids), length=max_length)}

    def read_unread_messages(self, since: int, until: int) -> list[rows.UnreadMessage]:
        messages = self._read_rows(_UNREAD_MESSAGES, since=since, until=until)
        return sorted(messages, key=lambda message: (message.seq, message.recipient))

    def read_last_accesses(self, name_substring: str) -> list[rows.AccessRow]:
        return self._read_rows(_LAST_ACCESSES, text=name_substring)

    def read_evidence_payload(self, id: str) -> Any:
        return decode_value(self._read_rows(_EVIDENCE_PAYLOAD, evidence=id)[0].payload)

    def find_nodes(self, id_prefix: str) -> list[rows.NodeReference]:
        return self._read_rows(_NODES_BY_PREFIX, key=self._prefix + id_prefix)

    def find_mentions(
        self, patterns: Sequence[TextPattern], exhaustive: bool = False
    ) -> list[rows.MentionRow]:
        """With `exhaustive`, the prompts of model calls and the states of versions are searched."""
        if not patterns:
            return []
        parameters = [{"literal": p.literal, "regex": f"(?s).*?{p.regex}.*"} for p in patterns]
        return self._read_rows(_MENTIONS, run=self.run, patterns=parameters, exhaustive=exhaustive)

    def _read_rows[T: rows.ResultRow](self, query: RowQuery[T], **parameters: Any) -> list[T]:
        return query.read_rows(self._tx, prefix=self._prefix, **parameters)

    def _find_id(self, query: RowQuery[rows.IdRow], **parameters: Any) -> str | None:
        return next((row.id for row in self._read_rows(query, **parameters)), None)

    def _read_task_index(
        self, query: RowQuery[rows.TaskRow], **parameters: Any
    ) -> dict[str, rows.TaskRow]:
        tasks = self._read_rows(query, **parameters)
        tasks.sort(key=lambda task: (task.opened_seq, len(task.id), task.id))
        return {task.id: task for task in tasks}
