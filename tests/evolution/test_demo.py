import pytest

from dig_tag import Conflict
from dig_tag.evolution import scores
from dig_tag.evolution.demo import model, world
from dig_tag.evolution.demo.ownership import DEMO_CREATOR, DEMO_LIBRARY, DEMO_TAG, remove_demo
from dig_tag.evolution.demo.protocol import run_demo
from dig_tag.evolution.library.library import Library
from dig_tag.server.browser_content import render_graph_query
from dig_tag.store import library as library_store
from tests.evolution.helpers import record_run


def list_library_names(store):
    return [row.library for row in library_store.list_libraries(store.db)]


def learn_under_the_demos_name_and_tag(store):
    """Store what a user can create with the demo's own model, and return the run's id."""
    evolver = store.evolver(model.simulated(), DEMO_LIBRARY, live=False, tags=[DEMO_TAG])
    [trial] = evolver.learn(world.sources(1, 0, seed=1))
    return trial.run


def test_the_demos_gain_comes_from_the_library_and_removal_keeps_other_data(
    store, library, tmp_path
):
    user_rows = list(library_store.dump_libraries(store.db))
    result = run_demo(store.db, tasks=15, holdout=2)
    score = {(row["condition"], row["source"]): row["score"] for row in result.results.to_dicts()}
    assert score["full", "all"] == 1
    assert score["no-teams", "all"] <= score["no-rules", "all"] < 1
    assert score["rolled-back", "all"] == score["unevolved", "all"] < 1
    assert min(score["shared-team", family] for family in ("prices", "totals")) == 0
    assert len(result.library.items("team")) == 3
    assert (result.duplicates, result.leaked) == ([], [])
    assert "SIMULATED" in str(result)
    assert (
        len(store.cypher(render_graph_query("team_graph", library=DEMO_LIBRARY))["rules"][0]) == 1
    )
    scores.figure(result.results, "$a$").save(tmp_path / "plot.svg")
    assert "shared-team" in (tmp_path / "plot.svg").read_text()
    assert [
        row for row in library_store.dump_libraries(store.db) if row["library"] == "main"
    ] == user_rows

    demo_run_count = len(store.runs())
    record_run(store, "tagged", tags=[DEMO_TAG])
    user_run = learn_under_the_demos_name_and_tag(store)
    store.library(f"{DEMO_LIBRARY}.shared").delete()
    store.library(DEMO_LIBRARY).copy(f"{DEMO_LIBRARY}.shared", at=1)
    assert remove_demo(store.db) == demo_run_count
    assert set(store.runs()["run"]) == {"tagged", user_run}
    assert list_library_names(store) == ["main", f"{DEMO_LIBRARY}.shared"]


def test_the_demo_neither_deletes_nor_writes_to_a_users_library_of_the_same_name(cli, store):
    user_run = learn_under_the_demos_name_and_tag(store)
    before = list(library_store.dump_libraries(store.db))
    assert cli("evolve", "demo", "--remove", "--json").json == {"runs_deleted": 0}
    with pytest.raises(Conflict, match="did not create"):
        run_demo(store.db, tasks=3, holdout=1)
    assert list(store.runs()["run"]) == [user_run]
    assert list(library_store.dump_libraries(store.db)) == before


def test_the_creator_of_a_library_survives_export_and_import(store):
    Library(store.db, DEMO_LIBRARY, DEMO_CREATOR).init()
    rows = list(library_store.dump_libraries(store.db))
    store.library(DEMO_LIBRARY).delete()
    library_store.load_libraries(store.db, rows)
    remove_demo(store.db)
    assert list_library_names(store) == []


def test_a_demo_that_stored_no_creator_is_removed_once_it_is_complete(store):
    demo_run = learn_under_the_demos_name_and_tag(store)
    record_run(store, "tagged", tags=[DEMO_TAG])
    store.library(DEMO_LIBRARY).copy(f"{DEMO_LIBRARY}.shared")
    rollback_library = store.library(DEMO_LIBRARY).copy(f"{DEMO_LIBRARY}.rolled-back")
    assert remove_demo(store.db) == 0
    assert set(store.runs()["run"]) == {"tagged", demo_run}
    rollback_library.snapshot("back")
    assert remove_demo(store.db) == 1
    assert (list(store.runs()["run"]), list_library_names(store)) == (["tagged"], [])
