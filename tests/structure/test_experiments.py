import stat
import tempfile

import pytest

from dig_tag import BadInput, Conflict
from dig_tag.experiments import context, routing
from dig_tag.experiments.results import ExperimentResults


def record_user_run(store, run_id):
    with store.record(run_id, tags=["experiment"]) as run:
        run.inject("Keep this")


def test_quick_mode_meets_its_targets_and_deletes_only_its_own_runs(store):
    record_user_run(store, "mine")
    results = store.experiments(quick=True, seeds=1)
    figures_with_targets = [row for row in results.figures if row["met"] is not None]
    assert len(figures_with_targets) == 21
    assert [row for row in figures_with_targets if not row["met"]] == []
    assert [row["steps"] for row in results.data["deviation"]] == routing.CHECKPOINTS
    assert len(results.data["skills"]) == 4
    assert any(row["mended"] for row in results.data["repair"] if row["strategy"] == "recheck")
    assert list(store.runs().run) == ["mine"]


def test_keep_option_leaves_tagged_runs(store, cli):
    [kept_run_id] = cli("experiments", "hub", "--keep", "--json").json["kept"]
    assert list(store.runs(tag="experiment").run) == [kept_run_id]


def test_pruning_by_the_documented_tag_spares_user_runs(store):
    record_user_run(store, "mine")
    kept_run_ids = store.experiments("hub", keep=True).kept
    assert store.prune(tag="dig-tag-experiment") == kept_run_ids
    assert list(store.runs().run) == ["mine"]


def test_run_id_collision_fails_without_deleting_the_existing_run(store, monkeypatch):
    monkeypatch.setattr(context.secrets, "token_hex", lambda byte_count: "fixed")
    record_user_run(store, run_id := "experiment-fixed-hub-hub")
    with pytest.raises(Conflict, match="already exists"):
        store.experiments("hub")
    assert list(store.runs().run) == [run_id]


def test_interrupted_experiment_deletes_its_runs(store, monkeypatch):
    def raise_interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(routing, "_compute_deviation", raise_interrupt)
    with pytest.raises(KeyboardInterrupt):
        store.experiments("convergence", quick=True)
    assert store.runs().empty


def test_temporary_recordings_are_private_and_removed(store, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    results = ExperimentResults(quick=True, seeds=1)
    with context.ExperimentContext(store.db, "hub", results, keep_runs=False) as experiment:
        experiment.record_run("one", ["a"]).close()
        [recording] = tmp_path.glob("*/*.jsonl")
        assert stat.S_IMODE(recording.stat().st_mode) == 0o600
        assert stat.S_IMODE(recording.parent.stat().st_mode) == 0o700
    assert list(tmp_path.iterdir()) == []


def test_unknown_experiment_is_rejected(store):
    with pytest.raises(BadInput, match="no experiment 'x'"):
        store.experiments("x")


def test_routing_tables_have_the_edge_counts_of_the_paper():
    edges = [
        {(sender, recipient) for sender in routes for recipient in routes[sender]}
        for routes in routing.REGIMES.values()
    ]
    assert [*map(len, edges), len(set().union(*edges))] == [10, 14, 9, 24]
