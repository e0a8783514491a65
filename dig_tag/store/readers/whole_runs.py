"""Reading whole runs without their texts. A run that is not visible has no row."""

from collections.abc import Sequence

from dig_tag.store.database import Database
from dig_tag.store.readers import rows
from dig_tag.store.readers.binding import RowQuery


class RunOutline(rows.ResultRow):
    """A live run may grow between the reads of two of these lists."""

    activations: list[rows.ActivationSummary]
    calls: list[rows.CallRow]
    sends: list[rows.SendRow]
    accesses: list[rows.AccessRow]
    versions: list[rows.VersionSummary]
    evidence: list[rows.EvidenceSummary]


class RunWork(rows.ResultRow):
    """The calls of a run, their effects on its tasks, and its outcome."""

    run_id: str
    outcome: str | None
    score: float | None
    usage: list[rows.UsageRow]
    versions: list[rows.TaskState]
    actions: list[rows.ActionDetail]
    attachments: list[rows.AttachmentRow]


class MeasureRow(rows.ResultRow):
    aspect: str
    item: str
    value: float


class RunProfile(rows.ResultRow):
    run_id: str
    measures: list[MeasureRow]
    actions: list[rows.ActionRow]


OUTLINES = RowQuery(
    "visible_runs",
    RunOutline,
    check_visibility=True,
    activations=RowQuery(
        "run_activations",
        rows.ActivationSummary,
        imports="r",
        inputs=RowQuery("activation_inputs", rows.InputRow, imports="a"),
    ),
    calls=RowQuery("run_calls", rows.CallRow, imports="r"),
    sends=RowQuery("run_sends", rows.SendRow, imports="r"),
    accesses=RowQuery("run_accesses", rows.AccessRow, imports="r"),
    versions=RowQuery("run_versions", rows.VersionSummary, imports="r"),
    evidence=RowQuery("run_evidence", rows.EvidenceSummary, imports="r"),
)
_WORK = RowQuery(
    "visible_runs",
    RunWork,
    check_visibility=True,
    usage=RowQuery("run_usage", rows.UsageRow, imports="r"),
    versions=RowQuery("run_task_states", rows.TaskState, imports="r"),
    actions=RowQuery("run_action_details", rows.ActionDetail, imports="r"),
    attachments=RowQuery("run_attachments", rows.AttachmentRow, imports="r"),
)
_PROFILES = RowQuery(
    "visible_runs",
    RunProfile,
    check_visibility=True,
    measures=RowQuery("run_measures", MeasureRow, imports="r"),
    actions=RowQuery("run_actions", rows.ActionRow, imports="r"),
)


def read_run_work(db: Database, runs: Sequence[str]) -> list[RunWork]:
    return db.execute_read(lambda tx: _WORK.read_rows(tx, runs=list(runs)))


def read_run_profiles(db: Database, runs: Sequence[str]) -> list[RunProfile]:
    return db.execute_read(lambda tx: _PROFILES.read_rows(tx, runs=list(runs)))
