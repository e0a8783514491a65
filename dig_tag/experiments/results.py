"""The results of the experiments, and their text form."""

from dataclasses import dataclass, field

from dig_tag.analysis.printing import Printable, format_count, wrap_with_label
from dig_tag.store.database import Row

EXPERIMENT_TAG = "experiment"


@dataclass(kw_only=True, repr=False)
class ExperimentResults(Printable):
    """The output of `store.experiments`.

    Attributes:
        quick: Whether the experiments ran with small teams.
        seeds: The number of seeds.
        figures: One row per summary figure, with its result and target.
        data: The raw tables by name, each a list of rows that `pandas.DataFrame` accepts.
        kept: The ids of the runs that were left in the store.
    """

    quick: bool
    seeds: int
    figures: list[Row] = field(default_factory=list)
    data: dict[str, list[Row]] = field(default_factory=dict)
    kept: list[str] = field(default_factory=list)

    def render_lines(self, width: int) -> list[str]:
        lines, experiment = [], None
        for row in self.figures:
            if experiment != (experiment := row["experiment"]):
                lines += ["", experiment]
            status = {True: "met", False: "MISSED", None: ""}[row["met"]]
            lines += wrap_with_label(f"  {status:8}", _format_figure(row), width)
        met = [row["met"] for row in self.figures if row["met"] is not None]
        size = format_count(self.seeds, "seed") + " and small teams" * self.quick
        lines += ["", f"{sum(met)} of {format_count(len(met), 'target')} met, with {size}."]
        if self.kept:
            kept_runs = format_count(len(self.kept), "run")
            lines.append(f"Kept {kept_runs}; see `dig-tag runs --tag {EXPERIMENT_TAG}`.")
        return lines


def _format_figure(row: Row) -> str:
    columns = ("paper",) if row["target"] == row["result"] else ("target", "paper")
    references = "; ".join(f"{name} {row[name]}" for name in columns if row[name] is not None)
    return f"{row['figure']}: {row['result']}" + (f" ({references})" if references else "")
