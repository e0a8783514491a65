"""The evaluation protocol: evolve a library, then score it against its ablations and baselines."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from dig_tag.errors import BadInput, Conflict
from dig_tag.evolution.common.text import make_slug
from dig_tag.evolution.evaluation.holdout import require_disjoint
from dig_tag.evolution.evaluation.trial import Trial
from dig_tag.evolution.evolver import Evolver
from dig_tag.evolution.library.library import Library
from dig_tag.evolution.llm import Llm
from dig_tag.evolution.runtime.team_selection import SHARED_TEAM
from dig_tag.evolution.tasks import Source, collect_tasks
from dig_tag.model.values import compute_short_hash

START_SNAPSHOT = "start"
EVOLVED_SNAPSHOT = "evolved"
ALL_CONDITIONS = ("full", "no-rules", "no-teams", "shared-team", "unevolved", "single-agent")


class StreamMismatch(Conflict):
    """The library holds an experiment with other tasks, options or model."""


def experiment(
    evolver: Evolver,
    sources: Sequence[Source],
    *,
    conditions: Sequence[str] = ALL_CONDITIONS,
    individual: bool = False,
    evaluate_with: Llm | None = None,
    **learn_options: Any,
) -> list[Trial]:
    """Evolve `evolver`'s library on `sources`, and return the holdout trials of `conditions`.

    The sources form one mixed stream; with `individual`, each evolves its own copy of the library.
    `evaluate_with` is another model for the holdout tasks. `learn_options` are passed to
    `Evolver.learn`. A repeated call resumes the experiment.

    Raises BadInput for an unknown condition or for missing or overlapping tasks, and Conflict if
    the library holds another experiment or a learning task ended in an error.
    """
    if unknown := set(conditions) - set(ALL_CONDITIONS):
        known = ", ".join(ALL_CONDITIONS)
        raise BadInput(f"there is no condition {min(unknown)!r}; they are {known}")
    if incomplete := [s.name for s in sources if individual and not (s.tasks and s.holdout)]:
        raise BadInput(f"the source {incomplete[0]} needs both `tasks` and `holdout`")
    holdout, stream = collect_tasks(sources, "holdout"), collect_tasks(sources, "tasks")
    if not (holdout and stream):
        raise BadInput("an experiment needs a suite whose sources have `tasks` and `holdout`")
    fingerprints = [task.fingerprint for _, task in stream]
    require_disjoint(holdout, set(fingerprints))
    library = evolver.library
    library.ensure_initialized()
    set_options = {name: value for name, value in learn_options.items() if value}
    _bind_stream(
        library, compute_short_hash([fingerprints, evolver.llm.name, individual, set_options])
    )
    groups = (
        [(get_or_create_branch(library, source.name), [source]) for source in sources]
        if individual
        else [(library, sources)]
    )
    trials = []
    for group_library, group_sources in groups:
        group_evolver = replace(evolver, library=group_library)
        trials += _score_conditions(
            group_evolver, group_sources, conditions, evaluate_with, learn_options
        )
    return trials


def get_or_create_branch(library: Library, suffix: str, at: str = START_SNAPSHOT) -> Library:
    """Return the library `NAME.suffix`, which is created as a copy of the snapshot `at`."""
    branch = Library(library.db, f"{library.name}.{make_slug(suffix, 'source')}", library.creator)
    return branch if branch.is_initialized() else library.copy(branch.name, at)


def _bind_stream(library: Library, stream_hash: str) -> None:
    """Store `stream_hash` as a snapshot name, so that only the same experiment can resume."""
    snapshots, stream_snapshot = library.read_snapshots(), f"stream-{stream_hash}"
    if stream_snapshot in snapshots:
        return
    if EVOLVED_SNAPSHOT in snapshots or any(name.startswith("stream-") for name in snapshots):
        raise StreamMismatch(
            f"library {library.name!r} holds an experiment with other tasks, options or model; "
            "name another with --library"
        )
    library.snapshot(stream_snapshot, library.snapshot(START_SNAPSHOT))


def _score_conditions(
    evolver: Evolver,
    sources: Sequence[Source],
    conditions: Sequence[str],
    evaluate_with: Llm | None,
    learn_options: dict[str, Any],
) -> list[Trial]:
    def ensure_evolved(library: Library, condition: str) -> Library:
        if EVOLVED_SNAPSHOT not in library.read_snapshots():
            learner = replace(evolver, library=library)
            trials = learner.learn(sources, condition=condition, **learn_options)
            if errors := [trial.error for trial in trials if trial.outcome == "error"]:
                raise Conflict(
                    f"{len(errors)} tasks ended in an error ({errors[0]}); run this again"
                )
            library.snapshot(EVOLVED_SNAPSHOT)
        return library

    trials = []
    for label in conditions:
        if label in ("unevolved", "single-agent"):
            library, at = evolver.library, START_SNAPSHOT
        elif label == "shared-team":
            shared_library = _get_shared_team_library(evolver.library)
            library, at = ensure_evolved(shared_library, label), EVOLVED_SNAPSHOT
        else:
            library, at = ensure_evolved(evolver.library, "full"), EVOLVED_SNAPSHOT
        scorer = replace(evolver, library=library, llm=evaluate_with or evolver.llm)
        condition = "full" if label == "unevolved" else label
        trials += scorer.evaluate(sources, at=at, condition=condition, label=label)
    return trials


def _get_shared_team_library(library: Library) -> Library:
    """Return a branch of `library` in which one team of all agents takes every task."""
    branch = get_or_create_branch(library, "shared")
    if SHARED_TEAM not in (state := branch.read_state()).versions:
        team = {"description": "One team for every task.", "members": list(state.get_candidates())}
        branch.add("team", SHARED_TEAM, team, "The shared-team baseline.")
    return branch
