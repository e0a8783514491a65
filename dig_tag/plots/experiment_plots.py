"""The plots of the experiments' results."""

from collections.abc import Callable

from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter
from pandas import DataFrame

from dig_tag.analysis.printing import format_count
from dig_tag.errors import BadInput
from dig_tag.plots.figure import COLORS, Plot
from dig_tag.plots.topology_plot import topology
lazy from dig_tag.experiments.results import ExperimentResults
lazy from dig_tag.experiments.routing import REGIME_STEP_COUNTS

_PRIMARY_COLOR, _SECONDARY_COLOR, _MUTED_COLOR = COLORS["agent"], COLORS["task"], COLORS["muted"]


def experiment(results: ExperimentResults, name: str) -> Plot:
    """Draw the results of one experiment.

    Args:
        results: The result of `store.experiments`.
        name: `patterns`, `convergence`, `phases`, `skills` or `repair`.

    Returns:
        A matplotlib figure.

    Raises:
        BadInput: The experiment `name` has no plot, or is not in `results`.
    """
    if name not in _EXPERIMENT_PLOTS:
        raise BadInput(
            f"the experiments with a plot are {', '.join(_EXPERIMENT_PLOTS)}, not {name!r}"
        )
    table, plot_table = _EXPERIMENT_PLOTS[name]
    if table not in results.data:
        raise BadInput(f"`results` lacks {name!r}; run `store.experiments({name!r})`")
    return plot_table(DataFrame(results.data[table]))


def _create_chart(
    rows: DataFrame, title: str, height: float = 3.2, **labels: str
) -> tuple[Plot, Axes]:
    plot = Plot(figsize=(6.8, height), layout="constrained")
    axes = plot.add_subplot(**labels)
    seeds = format_count(rows["seed"].nunique(), "seed")
    axes.set_title(f"{title} (simulated, {seeds})", loc="left", fontsize=11)
    axes.spines[["top", "right"]].set_visible(False)
    axes.spines[["left", "bottom"]].set_color(_MUTED_COLOR)
    return plot, axes


def _plot_convergence(rows: DataFrame) -> Plot:
    labels = {"xlabel": "delivery steps", "ylabel": "largest error in a probability"}
    plot, axes = _create_chart(rows, "Recovered routing converges", 3.2, **labels)
    curve = rows.groupby("steps")["deviation"]
    mean = curve.mean()
    axes.plot(mean, "o-", color=_PRIMARY_COLOR, ms=4, label="mean")
    percentiles = curve.quantile(0.1), curve.quantile(0.9)
    axes.fill_between(
        mean.index,
        *percentiles,
        color=_PRIMARY_COLOR,
        alpha=0.15,
        lw=0,
        label="10th to 90th percentile",
    )
    axes.set_ylim(bottom=0)
    axes.legend(frameon=False)
    return plot


def _plot_phases(rows: DataFrame) -> Plot:
    height = min(2 + 0.1 * len(rows), 4)
    plot, axes = _create_chart(
        rows, "Boundaries found", height, xlabel="delivery step", ylabel="seed"
    )
    start = 0
    for index, (regime, length) in enumerate(REGIME_STEP_COUNTS.items()):
        axes.axvspan(
            start, start + length, color=_MUTED_COLOR, alpha=0.04 + 0.1 * (index % 2), lw=0
        )
        transform = axes.get_xaxis_transform()
        axes.text(
            start + length / 2,
            0.96,
            regime,
            transform=transform,
            ha="center",
            va="top",
            c=_MUTED_COLOR,
        )
        start += length
    for column, marker, color, legend_label in (
        ("found", "o", _PRIMARY_COLOR, "found"),
        ("false", "x", COLORS["fail"], "false alarm in a run that never changes"),
    ):
        points = rows.explode(column).dropna(subset=column)
        axes.plot(points[column], points["seed"], marker, color=color, ms=4, label=legend_label)
    axes.set(xlim=(0, start), ylim=(-0.5, len(rows) * 1.15))
    axes.set_yticks(rows["seed"][:: 1 + len(rows) // 11])
    plot.legend(loc="outside lower center", ncols=2, frameon=False)
    return plot


def _plot_skills(rows: DataFrame) -> Plot:
    plot, axes = _create_chart(
        rows, "Routing learned from stored runs", ylabel="share that was right"
    )
    means = rows.pivot_table("success", "role", "routing").loc[["work", "review"]]
    for shift, routing, color in ((-0.17, "uniform", "#b4bbc8"), (0.17, "learned", _PRIMARY_COLOR)):
        bars = axes.bar([shift, 1 + shift], means[routing], 0.32, color=color, label=routing)
        axes.bar_label(bars, fmt="{:.0%}", padding=2)
    axes.set_xticks([0, 1], ["tasks", "reviews"])
    axes.set_ylim(0, 1.08)
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    plot.legend(loc="outside right center", frameon=False, title="routing")
    return plot


def _plot_repair(rows: DataFrame) -> Plot:
    labels = {"xlabel": "steps redone, at most", "ylabel": "share mended"}
    plot, axes = _create_chart(rows, "Repair guided by recheck", 3.2, **labels)
    budgets = range(rows["redone"].max() + 1)
    line_styles = ((_PRIMARY_COLOR, "o-"), (_SECONDARY_COLOR, "s--"), (_MUTED_COLOR, "^:"))
    for (strategy, trials), (color, line) in zip(
        rows.groupby("strategy", sort=False), line_styles, strict=False
    ):
        shares = [(trials["mended"] & (trials["redone"] <= budget)).mean() for budget in budgets]
        axes.plot(budgets, shares, line, color=color, ms=4, label=strategy)
    axes.set_ylim(-0.03, 1.03)
    axes.locator_params(axis="x", integer=True)
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    plot.legend(loc="outside right center", frameon=False)
    return plot


# By experiment: its table in `ExperimentResults.data`, and the function that plots it.
_EXPERIMENT_PLOTS: dict[str, tuple[str, Callable[[DataFrame], Plot]]] = {
    "patterns": ("patterns", topology),
    "convergence": ("deviation", _plot_convergence),
    "phases": ("boundaries", _plot_phases),
    "skills": ("skills", _plot_skills),
    "repair": ("repair", _plot_repair),
}
