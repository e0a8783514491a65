"""`blame`, `search` and the user's interventions."""

import pytest

from benchmarks.scenario_builder import ScenarioBuilder
from dig_tag.errors import BadInput

COMMIT_HASH = "ac1f1a4" + "0" * 33


@pytest.fixture
def two_sessions(store, tmp_path):
    builder = ScenarioBuilder("first", "main", prompt="Add a parser", project="/src/shop", at=1e9)
    builder.start_activation("main")
    task = builder.open_task("Parser")
    builder.add_call("write", writes=["src/app.py"], task=f"task-{task}", at=1e9 + 1)
    builder.run_tests(task, "fail")
    builder.inject_prompt("Mend the Zürich «case»", "main")
    builder.start_activation("main")
    builder.write_file("src/app.py", "overwritten before any check")
    builder.write_file("src/app.py", 'print("AudioWorklet")\nexit')
    builder.run_tests(task, "pass")
    builder.add_call("shell", writes=["commit:ac1f1a4"])
    builder.add_call("write", {"path": "lost.py"}, writes=["lost.py"], error={"message": "denied"})
    builder.attach_verdict(
        task, "fail", {"reaction": "rejected", "tool": "write", "text": "No"}, "user"
    )
    builder.write_file("src/app.py")
    builder.add_call("shell", writes=["commit:beef123"])
    second_story = ScenarioBuilder(
        "second", "solo", prompt="Write a parser guide", project="/src/docs", at=2e9
    )
    second_story.start_activation("solo")
    second_story.add_call("write", writes=["app.py", "guide/intro.md"], at=2e9 + 1)
    store.ingest(builder.save_records(tmp_path), second_story.save_records(tmp_path))
    return second_story


def search_run_ids(store, text, **options):
    return list(store.search(text, **options)["run"])


def test_blame_gives_each_write_its_prompt_and_checks(store, two_sessions):
    rows = store.blame_table("./src/app.py").to_dicts()
    [dated] = [row for row in rows if row["at"]]
    assert (dated["prompt"], dated["task"], dated["verdict"]) == ("Add a parser", "Parser", "fail")
    later = [row for row in rows if row is not dated]
    assert [row["covered"] for row in later] == [False, True, False]
    assert {row["prompt"] for row in later} == {"Mend the Zürich «case»"}


def test_blame_matches_paths_and_commit_hashes(store, two_sessions):
    def blame_resources(target, **options):
        return set(store.blame(target, **options)["resource"])

    assert blame_resources("app.py") == {"app.py"}
    assert blame_resources("app.py", project="shop") == {"src/app.py"}
    assert (
        blame_resources("/src/docs/guide/intro.md")
        == blame_resources("intro.md")
        == {"guide/intro.md"}
    )
    assert blame_resources("lost.py") == blame_resources("ntro.md") == set()
    assert list(store.blame(COMMIT_HASH.upper())["verdict"]) == ["pass"]
    assert list(store.blame("beef")["covered"]) == [False]


def test_search_requires_all_words_in_one_passage(store, two_sessions):
    assert search_run_ids(store, "PARSER") == ["second", "first"]
    assert (
        search_run_ids(store, "parser", limit=1)
        == search_run_ids(store, "guide parser")
        == ["second"]
    )
    assert search_run_ids(store, "parser", project="shop") == ["first"]
    for text in ("worklet", 'print("audioworklet")', "ZÜRICH «", '"mend the"', "denied", "«"):
        assert search_run_ids(store, text) == ["first"], text
    for text in ("parser denied", '"the mend"', "text", "' OR 1=1"):
        assert search_run_ids(store, text) == [], text
    with pytest.raises(BadInput):
        store.search("  ")


def test_search_reflects_updates_annotations_and_deletes(store, two_sessions, tmp_path):
    two_sessions.start_activation("solo")
    two_sessions.call_model("A marmot")
    store.ingest(two_sessions.save_records(tmp_path))
    assert search_run_ids(store, "marmot") == ["second"]
    with store.record("second") as recorder, recorder.activation("solo") as activation:
        activation.open("A capybara")
    assert search_run_ids(store, "capybara") == ["second"]
    store.annotate("first", payload="a quokka")
    assert search_run_ids(store, "quokka") == ["first"]
    store.delete("second")
    assert search_run_ids(store, "marmot") == []


def test_interventions_lists_rejected_calls(store, two_sessions):
    [row] = store.table("interventions").to_dicts()
    assert (row["run"], row["reaction"], row["tool"]) == ("first", "rejected", "write")
    assert store.table("interventions", run="second").rows == []


def test_blame_and_search_commands(cli, two_sessions):
    assert "pytest: pass" in cli("blame", "src/app.py").stdout
    [match] = cli("search", "zürich", "case", "--json").json
    assert match["excerpt"] == "Mend the Zürich «case»"
