import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from dig_tag import BadInput, Conflict, NotFound, Rejected
from dig_tag.evolution.library.items import ItemEdit, Rule, Skill, Team
from dig_tag.evolution.library.ledger import LibraryUse
from dig_tag.evolution.library.reconciliation import MAX_ITEM_CHARACTERS, MAX_RULES_PER_PAIR
from dig_tag.store import library as library_store
from tests.evolution.helpers import RULE, SECRET, build_edit, commit_reflection, record_run


def test_versions_are_kept_and_can_be_compared_and_rolled_back(store, library):
    library.snapshot("first")
    library.edit(RULE, {"instruction": "Quote the line."}, "Pages were long.")
    assert "-instruction: Name the page.\n+instruction: Quote the line." in library.diff(RULE)
    assert [row["item"] for row in library.compare("first")] == [RULE]
    library.retire(RULE)
    assert not library.items("rule")
    library.rollback(RULE, 1)
    history = library.history(RULE)
    assert [row["cause"] for row in history] == ["add", "edit", "retire", "rollback"]
    assert history[3]["body"] == history[0]["body"] != history[1]["body"]
    snapshot_items = store.query("library", snapshot="first").set_index("item")
    assert snapshot_items.version[RULE] == 1
    predecessors_query = (
        "MATCH (:Rule)-[:CURRENT]->(:RuleVersion)-[:REVISES*]->(v) RETURN v.number AS n"
    )
    assert sorted(store.cypher(predecessors_query).n) == [1, 2, 3]
    with pytest.raises(Conflict, match="already names"):
        library.snapshot("first")


def test_invalid_operations_are_refused_and_change_nothing(library):
    before = list(library_store.dump_libraries(library.db))
    for error, operation in [
        (NotFound, lambda: library.retire("nothing")),
        (NotFound, lambda: library.read_state("never")),
        (NotFound, lambda: library.approve("c99")),
        (BadInput, lambda: library.edit(RULE, {"colour": "red"})),
        (BadInput, lambda: library.add("agent", "../up", {})),
        (Rejected, lambda: library.edit(RULE, {"sender": "writer"})),
        (Rejected, lambda: library.edit("pair", {"members": ["nobody"]})),
        (Rejected, lambda: library.retire("chairman")),
        (Conflict, library.init),
    ]:
        with pytest.raises(error):
            operation()
    library.freeze()
    with pytest.raises(Conflict, match="frozen"):
        library.retire(RULE)
    library.freeze(False)
    assert list(library_store.dump_libraries(library.db)) == before


def test_a_version_is_linked_to_its_run_until_the_run_is_deleted(store, library):
    handoff = record_run(store, "bad")
    use = LibraryUse("bad", {"team": "pair"}, [f"{RULE}@1"])
    commit_reflection(
        library, "bad", build_edit(library, cites=[handoff], fallback="Say so."), use=use
    )
    record_run(store, "good", 1.0)
    commit_reflection(library, "good", use=LibraryUse("good", {"team": "pair"}, [f"{RULE}@2"]))
    cited_query = (
        "MATCH (:RuleVersion {number: 2})-[:CITES]->(c:Call)-[:FOLLOWED]->(v) RETURN v.name AS v"
    )
    assert list(store.cypher(cited_query).v) == [f"{RULE}@1"]
    assert list(store.query("lessons", run="bad")["item"]) == [RULE]
    assert list(store.query("item_runs", item=RULE).version) == [1, 2]
    with pytest.raises(NotFound, match="no item 'nope'"):
        store.query("item_runs", item="nope")
    last = library.history(RULE)[-1]
    assert (last["score_before"], last["score_after"], last["run_deleted"]) == (0, 1, False)

    store.delete("bad")
    record_run(store, "bad")  # A new run with the same id is not the cause.
    assert library.history(RULE)[-1]["run_deleted"]
    assert "private" not in json.dumps(list(library_store.dump_libraries(store.db)))


def test_undo_keeps_the_changes_of_other_runs(store, library):
    record_run(store, "one"), record_run(store, "two")
    skill = Skill(agent="verifier", description="Counting.", procedure="Count twice.")
    commit_reflection(
        library,
        "one",
        build_edit(library, fields=["source", "mood"]),
        ItemEdit("verifier/count", skill, ""),
    )
    commit_reflection(library, "two", build_edit(library, fields=["source", "mood", "date"]))
    store.delete("one")
    library.undo("one")
    assert library.read_version(RULE).body.fields == ["source", "date"]
    assert library.read_version("verifier/count").status == "retired"


def test_concurrent_evolvers_lose_no_update(library):
    edits = [build_edit(library, fields=["source", f"field{n}"]) for n in range(8)]
    with ThreadPoolExecutor(8) as executor:
        list(executor.map(lambda edit: commit_reflection(library, None, edit), edits))
    latest = library.read_version(RULE)
    assert latest.number == 9
    assert set(latest.body.fields) == {"source", *(f"field{n}" for n in range(8))}


def test_an_approved_change_is_merged_into_the_latest_version(library):
    first = commit_reflection(
        library, None, build_edit(library, fallback="Say so."), status="pending"
    )
    second = commit_reflection(
        library, None, build_edit(library, verification="Reopen it."), status="pending"
    )
    assert library.read_version(RULE).number == 1
    library.edit(RULE, {"trigger": "Always."})
    library.approve(first.id), library.reject(second.id)
    body = library.read_version(RULE).body
    assert (body.trigger, body.fallback, body.verification) == ("Always.", "Say so.", "")
    with pytest.raises(Conflict, match="not pending"):
        library.approve(second.id)


def test_a_near_duplicate_is_merged_into_the_item_with_its_rules(library):
    team = Team(
        description="One finds facts, and another checks them.", members=["researcher", "verifier"]
    )
    rule = library.read_version(RULE).body.model_copy(
        update={"team": "duo", "instruction": "Name the pages.", "fields": ["quote"]}
    )
    commit_reflection(library, None, ItemEdit("duo", team, ""), ItemEdit("duo/x", rule, ""))
    assert [row["item"] for row in library.items("team") + library.items("rule")] == ["pair", RULE]
    assert library.read_version(RULE).body.fields == ["source", "quote"]
    assert library.find_duplicates() == []


def test_learned_items_are_limited_in_size_and_redacted(library):
    pair = {"team": "pair", "sender": "researcher", "recipient": "verifier"}
    rules = [Rule(**pair, trigger=word, instruction=word) for word in ("alpha", "beta", "gamma")]
    change = commit_reflection(
        library,
        None,
        *(ItemEdit(f"pair/{rule.trigger}", rule, "") for rule in rules),
        build_edit(library, "researcher/archives", procedure="x" * MAX_ITEM_CHARACTERS),
        build_edit(library, fallback=f"Use {SECRET}"),
    )
    assert len(library.items("rule")) == MAX_RULES_PER_PAIR
    assert ["budget" in note for note in change.notes] == [True, True]
    assert "REDACTED" in library.read_version(RULE).body.fallback
    assert "ghp_" not in json.dumps(list(library_store.dump_libraries(library.db)))


def test_merging_teams_moves_members_and_rules(library):
    library.add("team", "desk", {"description": "Writes it up.", "members": ["writer"]})
    library.merge("pair", "desk")
    assert [row["item"] for row in library.items("team") + library.items("rule")] == [
        "desk",
        "desk/cite",
    ]
    assert library.read_version("desk").body.members == ["writer", "researcher", "verifier"]


def test_dump_and_load_give_the_same_library(store, library):
    handoff = record_run(store, "r")
    use = LibraryUse("r", {"team": "pair", "trial": "t"}, [f"{RULE}@1"])
    pending = commit_reflection(
        library,
        "r",
        build_edit(library, cites=[handoff], fallback="Ask."),
        status="pending",
        use=use,
    )
    library.edit(RULE, {"trigger": "Always."})
    library.approve(pending.id)
    commit_reflection(library, "gone", build_edit(library, verification="Look."), status="pending")
    library.snapshot("s")
    library.copy("other", at=2)
    link_count_query = "MATCH ()-[link]->() RETURN type(link) AS type, count(*) AS n ORDER BY type"
    rows, link_counts = (
        json.loads(json.dumps(list(library_store.dump_libraries(store.db)))),
        store.cypher(link_count_query),
    )

    library_store.load_libraries(store.db, rows)
    library.delete()
    with pytest.raises(Conflict):
        library_store.load_libraries(store.db, rows)
    store.library("other").delete()
    library_store.load_libraries(store.db, rows)
    assert list(library_store.dump_libraries(store.db)) == rows
    assert store.cypher(link_count_query).equals(link_counts)
    assert library.read_version(RULE).number == 3


def test_a_rewording_changes_nothing_and_a_reversal_replaces_the_line(library):
    def propose_rule(instruction):
        rule = library.read_version(RULE).body.model_copy(update={"instruction": instruction})
        commit_reflection(library, None, ItemEdit("pair/new", rule, ""))
        return library.read_version(RULE).body.instruction

    assert propose_rule("Always name the page.") == "Name the page."
    assert propose_rule("Never name the page.") == "Never name the page."


def test_the_reason_for_a_rejection_is_redacted(library):
    pending = commit_reflection(
        library, None, build_edit(library, fallback="Ask."), status="pending"
    )
    library.reject(pending.id, f"It needs {SECRET}")
    [note] = library.changes("rejected")[0].notes
    assert note.startswith("It needs [REDACTED")
