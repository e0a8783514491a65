import json

import pytest

from dig_tag import BadInput, Conflict
from dig_tag.evolution.reflection.digest import build_digest
from dig_tag.evolution.tasks import Source, Task
from dig_tag.model.values import serialize_json
from dig_tag.store import library as library_store
from tests.evolution.scripted_models import create_scripted_model

LONG_QUESTION = "Which city on the fjord has been the seat of the Norwegian government since 1814?"


def learn_tasks(store, model, answer="Oslo", count=1, validation=(), **options):
    tasks = [Task(str(n), f"{LONG_QUESTION} ({'i' * n})", answer) for n in range(count)]
    source = Source("s", tasks, validation=validation)
    return store.evolver(model, live=False).learn([source], again=True, **options)


def propose_rules(*proposals):
    """Return a script entry that proposes a valid rule with each of `proposals`' fields."""

    def judge_rules(prompt, results):
        defaults = {"action": "create", "sender": "researcher", "recipient": "chairman"}
        defaults |= {"trigger": "You are done.", "instruction": "Be terse."}
        defaults["cites"] = [prompt["handoffs"][-1]["id"]]
        return {"lessons": [defaults | proposal for proposal in proposals]}

    return judge_rules


@pytest.mark.parametrize(
    ("proposals", "causes"),
    [
        (
            [{"cites": []}, {"cites": ["h99.1"]}, {"recipient": "writer"}],
            ["cites", "cites", "observed"],
        ),
        (
            [{"instruction": "Say OSLO!"}, {"fields": ["oslo"]}, {"fallback": LONG_QUESTION}],
            ["copies", "answer", "answer"],
        ),
        (
            [
                {"action": "refine", "rule": "other/theirs"},
                {"action": "retire", "rule": "pair/back"},
            ],
            ["this team", "often"],
        ),
    ],
)
def test_guards_refuse_invalid_rules(store, library, proposals, causes):
    rule = {
        "sender": "researcher",
        "recipient": "chairman",
        "trigger": "Ever.",
        "instruction": "Go.",
    }
    library.add("team", "other", {"description": "Else.", "members": ["researcher"]})
    library.add("rule", "theirs", rule | {"team": "other"})
    library.add("rule", "back", rule | {"team": "pair"})
    [trial] = learn_tasks(store, create_scripted_model(judge_rules=propose_rules(*proposals)))
    assert trial.changed == []
    assert sorted(next(c for c in causes if c in note) for note in trial.notes) == sorted(causes)
    assert "oslo" not in json.dumps(list(library_store.dump_libraries(store.db))).lower()


def test_an_answer_is_kept_out_of_reasons_however_it_is_written(store, library):
    proposals = {"reason": "It should be 12,500."}, {"instruction": "Expect 12500.00 or so."}
    [trial] = learn_tasks(
        store, create_scripted_model(judge_rules=propose_rules(*proposals)), answer="12500"
    )
    [edit] = library.changes(run=trial.run)[0].edits
    assert (edit.body.instruction, edit.reason[:8]) == ("Be terse.", "Withheld")


def test_a_provisional_team_has_rules_only_if_admitted(store, library):
    def admit_team(prompt, results):
        return {"action": "admit", "name": "Solo", "description": "A lone scout.", "cites": ["h3"]}

    script = {"select_team": {"team": "none"}, "judge_rules": propose_rules({})}
    assert learn_tasks(store, create_scripted_model(**script))[0].changed == []
    [trial] = learn_tasks(store, create_scripted_model(**script, judge_team=admit_team))
    assert trial.changed == ["solo", "solo/researcher-to-chairman"]
    assert set(store.query("lessons", run=trial.run).change) == {trial.change}


def test_a_repeatedly_failing_item_is_proposed_for_retirement_once(store, library):
    learn_tasks(store, create_scripted_model(), answer="Bergen", count=6)
    [proposal] = library.changes("pending")
    assert library.read_version("pair").status == "active"
    library.approve(proposal.id)
    assert library.items("team") == []


def test_approval_gate_and_freeze(store, library):
    def act_as_member(prompt, results):
        instructions = [rule["instruction"] for rule in prompt["rules"].values()]
        return {"to": "chairman", "text": "Bergen" if "Guess." in instructions else "Oslo"}

    def act_as_chairman(prompt, results):
        if results:
            return "finish", {"answer": results[-1]["returned"][0]["text"]}
        return {"subtasks": [{"to": "researcher", "text": "Look."}]}

    def learn_with_gate(instruction):
        model = create_scripted_model(
            hand_off=act_as_member,
            assign=act_as_chairman,
            judge_rules=propose_rules({"instruction": instruction}),
        )
        return learn_tasks(store, model, validation=[Task("v", "Where?", "Oslo")], gate=True)[0]

    assert learn_with_gate("Guess.").changed == []
    assert "1 without it and 0 with it" in library.changes("rejected")[0].notes[0]
    assert learn_with_gate("Look it up.").changed == ["pair/researcher-to-chairman"]

    model = create_scripted_model(
        judge_rules=propose_rules({"trigger": "Blocked.", "instruction": "Ask for help."})
    )
    assert learn_tasks(store, model, approval=True)[0].changed == []
    assert len(library.changes("pending")) == 1
    library.freeze()
    with pytest.raises(Conflict, match="frozen"):
        learn_tasks(store, model)


def test_another_frameworks_run_is_learned_from_after_approval(store):
    with store.record("foreign", agents=["Code Reviewer"]) as run:
        with run.activation("main") as main:
            main.open("Fix the build", kind="request")
            for _ in range(60):
                main.call("Bash", {"command": "ls"}, "x" * 5000)
            main.call("Bash", {"command": "make"}, error="no rule to make target")
            main.say("Review this.", "Code Reviewer", "delegation")
        with run.activation("Code Reviewer") as reviewer:
            reviewer.say("Fine.", "main", "reply")

    def judge_team(prompt, results):
        assert "Fine." in str(prompt["findings"])
        return {
            "action": "admit",
            "name": "review",
            "description": "Write, then review.",
            "cites": ["h1"],
        }

    def judge_agent(prompt, results):
        failed = [call["id"] for call in prompt["calls"] if "error" in call]
        skill = {
            "skill": "Make",
            "description": "Building.",
            "procedure": "List the targets first.",
        }
        return skill | {"action": "add" if failed else "leave", "cites": failed}

    pair = {"sender": "code-reviewer", "recipient": "main"}
    evolver = store.evolver(
        create_scripted_model(
            judge_team=judge_team, judge_agent=judge_agent, judge_rules=propose_rules(pair)
        )
    )
    change, library = evolver.reflect("foreign"), evolver.library
    assert (change.status, library.items("skill")) == ("pending", [])
    assert (
        len(serialize_json(build_digest(store.db, "foreign", library.read_state()).calls_by_agent))
        < 12_000
    )
    library.approve(change.id)
    learned = set(store.query("lessons", run="foreign")["item"])
    assert learned == {
        "main",
        "code-reviewer",
        "review",
        "review/code-reviewer-to-main",
        "main/make",
    }
    cited_query = "MATCH (:SkillVersion)-[:CITES]->(c:Call) RETURN c.error AS error"
    assert list(store.cypher(cited_query).error) == ["no rule to make target"]
    with pytest.raises(BadInput, match="overlap"):
        evolver.evaluate([Source("s", holdout=[Task("1", "fix the  build", "done")])])
