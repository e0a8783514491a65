"""What the plots draw, read back from the figures."""

import subprocess
import sys
from itertools import combinations
from xml.etree import ElementTree

import matplotlib
import pandas as pd
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.patches import FancyArrowPatch

from dig_tag import BadInput, DigTagError, plots
from dig_tag.experiments.results import ExperimentResults
from tests.viewing.conftest import SPECIAL_RUN_ID

WORKERS = [f"worker-{n}" for n in range(1, 51)]
TEAMS = {
    "three": [("a", "b"), ("b", "c"), ("c", "a"), ("c", "c")],
    "hub": [send for worker in WORKERS for send in (("lead", worker), (worker, "lead"))],
    "ring": list(zip(WORKERS, WORKERS[1:] + WORKERS[:1], strict=True)),
    "fan": [send for worker in WORKERS for send in (("source", worker), (worker, "sink"))],
    "tree": [(WORKERS[(n - 1) // 3], WORKERS[n]) for n in range(1, 50)],
}


def create_delivery_table(pairs, counts=1):
    return pd.DataFrame(pairs, columns=["sender", "recipient"]).assign(deliveries=counts)


def get_texts(texts):
    return [text.get_text() for text in texts]


def find_overlapping_labels(plot, texts):
    """Slanted labels are skipped, because their boxes overlap even when their glyphs do not."""
    FigureCanvasAgg(plot).draw()
    boxes = [
        (text.get_text(), text.get_window_extent())
        for text in texts
        if text.get_rotation() % 90 == 0
    ]
    return [(a, b) for (a, one), (b, other) in combinations(boxes, 2) if one.overlaps(other)]


@pytest.mark.parametrize("team", TEAMS)
def test_topology_has_every_agent_and_arrow(team):
    plot = plots.topology(create_delivery_table(pairs := TEAMS[team]))
    [axes] = plot.axes
    assert sorted(get_texts(axes.texts)) == sorted({agent for pair in pairs for agent in pair})
    assert len(axes.findobj(FancyArrowPatch)) == sum(a != b for a, b in pairs)
    assert find_overlapping_labels(plot, axes.texts) == []


def test_routing_has_senders_in_rows_and_shades_by_share():
    axes = plots.routing(
        create_delivery_table([("w10", "w2"), ("w10", "a"), ("a", "w2")], [3, 1, 7])
    ).axes[0]
    assert (
        get_texts(axes.get_yticklabels()) == get_texts(axes.get_xticklabels()) == ["a", "w2", "w10"]
    )
    shares = axes.collections[0].get_array().filled(0).tolist()
    assert shares == [[0, 1, 0], [0, 0, 0], [0.25, 0.75, 0]]
    assert {text.get_position(): text.get_text() for text in axes.texts} == {
        (1, 2): "3",
        (0, 2): "1",
        (1, 0): "7",
    }


def test_routing_shows_sixty_agents_and_reports_the_total():
    pairs = [("lead", f"worker-{n}") for n in range(100)]
    plot = plots.routing(create_delivery_table(pairs, range(1, 101)))
    axes = plot.axes[0]
    assert "60 busiest of 101" in axes.get_title()
    assert get_texts(axes.get_yticklabels()) == ["lead", *(worker for _, worker in pairs[41:])]
    assert axes.collections[0].get_array()[0, -1] == pytest.approx(100 / 5050)
    assert find_overlapping_labels(plot, axes.get_yticklabels() + axes.get_xticklabels()) == []


def test_each_phase_is_a_panel_with_stable_agent_positions(sample_store):
    plot = plots.topology(sample_store.phases("demo", [4]))
    assert [axes.get_title().split(" to ")[0] for axes in plot.axes] == ["steps 0", "steps 4"]
    first, second = (axes.collections[0].get_offsets().tolist() for axes in plot.axes)
    assert first == second


def test_the_timeline_marks_each_call_and_version(sample_store):
    [axes] = plots.timeline(sample_store.graph("demo")).axes
    rows = dict(zip(get_texts(axes.get_yticklabels()), axes.get_yticks(), strict=True))
    marks = [(line.get_marker(), y) for line in axes.lines for y in line.get_ydata()]
    for agent, calls in sample_store.query("calls", run="demo")["agent"].value_counts().items():
        assert sum(isinstance(marker, list) and y == rows[agent] for marker, y in marks) == calls
    versions = [marker for marker, y in marks if marker in ("o", "*") and y < rows["lead"]]
    assert len(versions) == len(sample_store.query("versions", run="demo"))
    assert versions.count("*") == len(sample_store.query("frontier", run="demo"))


def test_run_text_is_not_parsed_as_mathtext_or_markup(sample_store, tmp_path):
    names = ["$x^{$", "$5 or $6", "<b>&\x00"]
    table = create_delivery_table([names[:2], names[1:]]).assign(pattern="$\\nothing$")
    with sample_store.record(title="$\\nothing$ <b>") as run, run.activation(names[1]) as turn:
        turn.open(names[0])
    for plot in (
        plots.topology(table),
        plots.routing(table),
        plots.timeline(sample_store.graph(run.id)),
    ):
        with matplotlib.rc_context({"svg.fonttype": "none"}):
            image = ElementTree.parse(plot.save(tmp_path / "plot.svg"))
        assert set(names[:2]) <= set(image.getroot().itertext())


@pytest.mark.parametrize("run", ["empty", SPECIAL_RUN_ID], ids=["empty", "odd"])
def test_sparse_runs_render_as_png(sample_store, run):
    for plot in (
        plots.timeline(sample_store.graph(run)),
        plots.topology(sample_store.topology(run)),
        plots.routing(sample_store.phases(run)),
    ):
        assert plot._repr_png_().startswith(b"\x89PNG")


def test_save_validates_the_suffix_and_the_directory(tmp_path):
    plot = plots.topology(create_delivery_table(TEAMS["three"]))
    assert plot.save(tmp_path / "a.PDF").read_bytes().startswith(b"%PDF")
    with pytest.raises(BadInput, match=r"\.png, \.svg or \.pdf"):
        plot.save(tmp_path / "a.txt")
    with pytest.raises(DigTagError, match="cannot write"):
        plot.save(tmp_path / "missing" / "a.png")
    assert [path.name for path in tmp_path.iterdir()] == ["a.PDF"]


def test_invalid_input_raises_a_descriptive_error():
    by_run = create_delivery_table([("a", "b")] * 13).assign(run=range(13)).iloc[:, [3, 0, 1, 2]]
    for create_plot, message in (
        (lambda: plots.topology("demo"), "store.topology"),
        (lambda: plots.timeline("demo"), "store.graph"),
        (lambda: plots.routing(by_run), "13 phases, runs or tasks"),
        (
            lambda: plots.experiment(ExperimentResults(quick=True, seeds=1), "hub"),
            "with a plot are",
        ),
        (lambda: plots.experiment(ExperimentResults(quick=True, seeds=1), "repair"), "lack"),
    ):
        with pytest.raises(BadInput, match=message):
            create_plot()


def test_matplotlib_is_imported_lazily_and_pyplot_never():
    script = """
import sys, dig_tag.api, dig_tag.cli.app
assert "matplotlib" not in sys.modules
import matplotlib, pandas
settings = lambda: {k: matplotlib.rcParams[k] for k in matplotlib.rcParams if k != "backend"}
before = settings()
from dig_tag import plots
plots.routing(pandas.DataFrame([dict(sender="a", recipient="b", deliveries=1)]))._repr_png_()
assert "matplotlib.pyplot" not in sys.modules and settings() == before
"""
    subprocess.run([sys.executable, "-c", script], check=True)
