"""Running the demo, and summarising its results."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace

from dig_tag.errors import BadInput
from dig_tag.evolution.common.text import split_words
from dig_tag.evolution.demo import model, world
from dig_tag.evolution.demo.ownership import (
    DEMO_CREATOR,
    DEMO_LIBRARY,
    DEMO_TAG,
    ROLLBACK_BRANCH,
    ROLLBACK_SNAPSHOT,
    remove_demo,
    require_free_library_names,
)
from dig_tag.evolution.evaluation.trial import Trial
from dig_tag.evolution.evolver import Evolver
from dig_tag.evolution.experiment import (
    EVOLVED_SNAPSHOT,
    START_SNAPSHOT,
    StreamMismatch,
    experiment,
    get_or_create_branch,
)
from dig_tag.evolution.library.library import Library
from dig_tag.evolution.scores import ALL_SOURCES, summary
from dig_tag.evolution.tasks import Source
from dig_tag.store.database import Database, Row
from dig_tag.store.queries import Table
from dig_tag.terminal import format_table

DISCLAIMER = (
    "SIMULATED model, tasks and prices: this shows the mechanism, not any real model's gain."
)
MAX_TASKS = 2000
MAX_HOLDOUT = 200


@dataclass
class DemoResult:
    """`leaked` holds the expected answers found in any version. `guarded` counts guard notes."""

    library: Library
    results: Table
    learned_from: int
    items: list[Row]
    duplicates: list[tuple[str, str]]
    leaked: list[str]
    guarded: dict[str, int]

    def to_dict(self) -> Row:
        serialized = {"library": self.library.name, "results": self.results.to_dicts()}
        return {"simulated": True, "label": DISCLAIMER} | vars(self) | serialized

    def __str__(self) -> str:
        rows = self.results.to_dicts()
        sources = dict.fromkeys(row["source"] for row in rows)
        families = [source for source in sources if source != ALL_SOURCES]
        scores = {(row["condition"], row["source"]): row["score"] for row in rows}
        score_rows = [
            [
                row["condition"],
                *(f"{scores[row['condition'], source]:.2f}" for source in (*families, ALL_SOURCES)),
                f"{row['low']:.2f}-{row['high']:.2f}",
                f"${row['cost']:.4f}",
            ]
            for row in rows
            if row["source"] == ALL_SOURCES
        ]
        negative_transfer_lines = [
            f"Negative transfer on {family}: one shared team scores {shared_score:.2f}, below "
            f"{scores['unevolved', family]:.2f} with no learning. "
            f"With scoped rules: {scores['full', family]:.2f}."
            for family in families
            if (shared_score := scores["shared-team", family]) < scores["unevolved", family]
        ]
        item_columns = ["item", "kind", "summary"]
        item_rows = [[item[column] for column in item_columns] for item in self.items]
        example = next((item["item"] for item in self.items if item["kind"] == "rule"), "chairman")
        lines = [
            *(DISCLAIMER, "", f"Learned from {self.learned_from} mixed tasks:"),
            *(format_table(item_columns, item_rows), ""),
            f"Near-duplicates: {len(self.duplicates)}. Answers stored: {len(self.leaked)}.",
            *(f"  {count} times: {note}" for note, count in self.guarded.items()),
            *("", f"Scores on {rows[0]['tasks']} holdout tasks of each family:"),
            format_table(
                ["condition", *families, ALL_SOURCES, "95% interval", "cost a task"], score_rows
            ),
            *("", *negative_transfer_lines, "", "Next:"),
            f"  dig-tag evolve show {example} -l {self.library.name}",
            f"  dig-tag runs --tag {DEMO_TAG}",
            "  dig-tag evolve demo --remove",
        ]
        return "\n".join(lines)


def run_demo(
    db: Database,
    tasks: int = 116,
    holdout: int = 8,
    progress: Callable[[Trial], None] = lambda trial: None,
) -> DemoResult:
    """`holdout` is the count for each task family. A repeated call reuses the stored runs."""
    if not (3 <= tasks <= MAX_TASKS and 1 <= holdout <= MAX_HOLDOUT):
        raise BadInput(
            f"the demo takes 3 to {MAX_TASKS} tasks, and a holdout of 1 to {MAX_HOLDOUT}"
        )
    require_free_library_names(db)
    sources, library = world.sources(tasks, holdout), Library(db, DEMO_LIBRARY, DEMO_CREATOR)
    evolver = Evolver(library, model.simulated(), live=False, tags=[DEMO_TAG], progress=progress)
    try:
        trials = experiment(evolver, sources)
    except StreamMismatch:  # The stored demo has other sizes.
        remove_demo(db)
        trials = experiment(evolver, sources)
    trials += _evaluate_rollback(evolver, sources)
    changes = library.changes()
    notes = (
        "a new item repeated an old one" if note.startswith("a new ") else note
        for change in changes
        for note in change.notes
    )
    return DemoResult(
        library,
        summary(trials),
        sum(change.kind == "reflection" for change in changes),
        [item for item in library.items(at=EVOLVED_SNAPSHOT) if item["kind"] != "agent"],
        library.find_duplicates(),
        _find_leaked_answers(library, sources),
        dict(Counter(notes)),
    )


def _evaluate_rollback(evolver: Evolver, sources: list[Source]) -> list[Trial]:
    """Score a copy of the evolved library after a rollback to its start."""
    branch = get_or_create_branch(evolver.library, ROLLBACK_BRANCH, EVOLVED_SNAPSHOT)
    if ROLLBACK_SNAPSHOT not in branch.read_snapshots():
        branch.restore(START_SNAPSHOT)
        branch.snapshot(ROLLBACK_SNAPSHOT)
    scorer = replace(evolver, library=branch)
    return scorer.evaluate(sources, at=ROLLBACK_SNAPSHOT, label="rolled-back")


def _find_leaked_answers(library: Library, sources: list[Source]) -> list[str]:
    stored_text = " ".join(f"{row['text']} {row['reason']}" for row in library.history())
    answers = {task.answer or "" for source in sources for task in (*source.tasks, *source.holdout)}
    return sorted(answers & set(split_words(stored_text)))
