"""The paper's experiments, and two on coordination, with seeded simulated teams.

Each team acts through the recorder, and each figure is computed from the stored runs.
"""

from collections.abc import Callable, Iterable

from dig_tag.errors import BadInput
from dig_tag.experiments.context import ExperimentContext
from dig_tag.experiments.domains import run_domains_experiment
from dig_tag.experiments.repair import run_repair_experiment
from dig_tag.experiments.results import ExperimentResults
from dig_tag.experiments.routing import run_convergence_experiment, run_phases_experiment
from dig_tag.experiments.skills import run_skills_experiment
from dig_tag.experiments.teams import (
    run_hub_experiment,
    run_patterns_experiment,
    run_scale_experiment,
)
from dig_tag.store.database import Database

EXPERIMENTS: dict[str, Callable[[ExperimentContext], None]] = {
    "hub": run_hub_experiment,
    "patterns": run_patterns_experiment,
    "convergence": run_convergence_experiment,
    "phases": run_phases_experiment,
    "scale": run_scale_experiment,
    "domains": run_domains_experiment,
    "skills": run_skills_experiment,
    "repair": run_repair_experiment,
}


def run_experiments(
    db: Database,
    names: Iterable[str] = (),
    *,
    quick: bool = False,
    seeds: int | None = None,
    keep: bool = False,
    progress: Callable[[str], None] = lambda message: None,
) -> ExperimentResults:
    selected = list(dict.fromkeys(names)) or list(EXPERIMENTS)
    if unknown := [name for name in selected if name not in EXPERIMENTS]:
        supported = ", ".join(EXPERIMENTS)
        raise BadInput(f"there is no experiment {unknown[0]!r}; the experiments are {supported}")
    if seeds is not None and seeds < 1:
        raise BadInput(f"`seeds` must be at least 1, not {seeds}")
    results = ExperimentResults(quick=quick, seeds=seeds or (2 if quick else 100))
    for name in selected:
        progress(f"Running {name}")
        with ExperimentContext(db, name, results, keep) as context:
            EXPERIMENTS[name](context)
    return results
