"""Tables and plots of trials."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import fields
from statistics import fmean
from typing import Any

lazy from matplotlib import rc_context

from dig_tag.errors import BadInput
from dig_tag.evolution.evaluation.intervals import compute_confidence_interval
from dig_tag.evolution.evaluation.trial import Trial
from dig_tag.store.queries import Table
lazy from dig_tag.plots import Plot

ALL_SOURCES = "all"


def tabulate_trials(trials: Iterable[Trial]) -> Table:
    columns = [field.name for field in fields(Trial)]
    return Table(columns, [[getattr(trial, column) for column in columns] for trial in trials])


def summary(trials: Iterable[Trial]) -> Table:
    """Return a table with one row for each condition and source of `trials`.

    The source `all` pools several sources. `low` and `high` are the 95% interval of `score`.
    `cost` is in US dollars per task, reflection included.
    """
    groups: dict[str, dict[str, list[Trial]]] = defaultdict(lambda: defaultdict(list))
    for trial in trials:
        groups[trial.condition][trial.source].append(trial)
    rows = []
    for condition, trials_by_source in groups.items():
        for source, source_trials in sorted(trials_by_source.items()):
            rows.append([condition, source, *_summarize_group(source_trials)])
        if len(trials_by_source) > 1:
            pooled = [trial for group in trials_by_source.values() for trial in group]
            rows.append([condition, ALL_SOURCES, *_summarize_group(pooled)])
    return Table(["condition", "source", "tasks", "errors", "score", "low", "high", "cost"], rows)


def _summarize_group(trials: list[Trial]) -> list[Any]:
    scored = [trial for trial in trials if trial.score is not None]
    scores = [trial.score or 0 for trial in scored]
    costs = [t.cost + (t.reflection_cost or 0) for t in scored if t.cost is not None]
    return [
        len(scored),
        len(trials) - len(scored),
        fmean(scores) if scores else None,
        *compute_confidence_interval(scores),
        fmean(costs) if costs else None,
    ]


def figure(results: Table, title: str = "") -> Plot:
    """Return a figure of `results`, a `summary`, with a panel for each source and one for cost.

    `title` is drawn above the panels. Raises BadInput if no task was scored.
    """
    rows = [row for row in results.to_dicts() if row["score"] is not None]
    if not rows:
        raise BadInput("no task was scored, so there is nothing to plot")
    conditions = list(dict.fromkeys(row["condition"] for row in rows))
    sources = list(dict.fromkeys(row["source"] for row in rows))
    with rc_context({"text.parse_math": False}):
        size = 2.2 * len(sources) + 3.6, 0.36 * len(conditions) + 1.6
        plot = Plot(figsize=size, layout="constrained")
        *score_panels, cost_panel = plot.subplots(1, len(sources) + 1, sharey=True)
        for panel, source in zip(score_panels, sources, strict=True):
            source_rows = [row for row in rows if row["source"] == source]
            for row in source_rows:
                y = conditions.index(row["condition"])
                if row["low"] is not None:
                    panel.hlines(y, row["low"], row["high"], color="#8fb3d9", linewidth=3)
                panel.plot(row["score"], y, "o", color="#17497a")
                if source == sources[-1] and row["cost"] is not None:
                    cost_panel.barh(y, row["cost"], height=0.5, color="#999999")
            if all(0 <= row["score"] <= 1 for row in source_rows):
                panel.set_xlim(-0.05, 1.05)
            panel.set(title=f"{source} (n={source_rows[0]['tasks']})", xlabel="score, 95% interval")
        cost_panel.set(title="cost", xlabel="US dollars a task")
        cost_panel.locator_params(axis="x", nbins=3)
        score_panels[0].set_yticks(range(len(conditions)), conditions)
        score_panels[0].set_ylim(len(conditions) - 0.5, -0.5)
        for panel in (*score_panels, cost_panel):
            panel.spines[["top", "right"]].set_visible(False)
            panel.grid(axis="y", color="#eeeeee")
            panel.set_axisbelow(True)
        plot.suptitle(title)
    return plot
