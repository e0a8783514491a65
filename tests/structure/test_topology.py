import itertools

import pytest

from dig_tag import BadInput, NotFound
from dig_tag.analysis.structure import steps


def get_delivery_counts(frame):
    return {row.sender + row.recipient: row.deliveries for row in frame.itertuples()}


def test_counts_match_the_library_query(store, ingest_sends):
    ingest_sends("r", "a>bbc b>a a>a c>a")
    result = store.topology("r")
    assert get_delivery_counts(result) == get_delivery_counts(store.query("topology", run="r"))
    assert result.values.tolist()[:2] == [
        ["a", "b", 2, 0.5, "fan-out/fan-in"],
        ["a", "a", 1, 0.25, "fan-out/fan-in"],
    ]


def test_runs_are_selected_by_name_tag_or_conversation(store, ingest_sends):
    ingest_sends("one", "a>b", conversation="talk", tags=["old"])
    ingest_sends("two", "b>c", conversation="talk")
    ingest_sends("three", "a>b a>c", tags=["old"])
    conversation = store.topology(conversation="talk")
    assert (get_delivery_counts(conversation), set(conversation.pattern)) == (
        {"ab": 1, "bc": 1},
        {"sequential"},
    )
    assert get_delivery_counts(store.topology(conversation="talk", steps=(1, None))) == {"bc": 1}
    assert (
        get_delivery_counts(store.topology(tag="old"))
        == get_delivery_counts(store.topology("old"))
        == {"ab": 2, "ac": 1}
    )
    assert get_delivery_counts(store.topology("tag:old", "one", "tw")) == {
        "ab": 2,
        "ac": 1,
        "bc": 1,
    }
    assert get_delivery_counts(store.topology("conversation:talk", tag="old")) == {"ab": 1}
    assert list(store.topology("one", "two", by="run").run) == ["one", "two"]
    assert store.topology().deliveries.sum() == 4


def test_many_runs_are_counted_exactly_and_classified_from_a_sample(
    store, ingest_sends, monkeypatch
):
    for number in range(6):
        ingest_sends(f"r{number}", "h>ab a>h b>h" + " a>b x>y y>z" * (number == 1))
    exact = store.topology(), store.topology(groups={"W": ["a", "b"]})
    assert set(exact[0].pattern) == {"fan-out/fan-in", "sequential"}
    monkeypatch.setattr(steps, "SAMPLE_RUN_COUNT", 2)
    assert store.topology().equals(exact[0])
    assert store.topology(groups={"W": ["a", "b"]}).equals(exact[1])


def test_groups_and_step_ranges(store, ingest_sends):
    ingest_sends("r", "h>ab a>h b>h a>b")
    grouped = {"hW": 2, "Wh": 2, "WW": 1}
    assert get_delivery_counts(store.topology("r", groups={"W": ["[ab]"]})) == grouped
    assert get_delivery_counts(store.topology("r", groups={"a": "W", "b": "W"})) == grouped
    assert get_delivery_counts(store.topology("r", steps=(1, 3))) == {"hb": 1, "ah": 1}


def test_a_delivery_belongs_to_the_task_of_its_event(store, record_run):
    with record_run("r", "pab") as run:
        for worker in "ab":
            with run.activation("p") as activation:
                activation.send(task := activation.open("Job"), worker)
            with run.activation(worker) as activation:
                activation.send(activation.update(task, "done"), "p")
    assert get_delivery_counts(store.topology("r", task="k2")) == {"pb": 1, "bp": 1}
    assert list(store.topology("r", by="task").task) == ["k1", "k1", "k2", "k2"]


def test_steps_follow_time_rather_than_the_order_of_records(store, record_run):
    with record_run("r", "abc") as run, run.activation("a") as activation:
        activation.say("written first", "b")
        activation.say("written second", "c")
    first = "MATCH (c:Call {run: 'r', id: 'h1.3'}) SET c.at = c.at - duration('PT1M')"
    store.cypher(first, write=True)
    assert get_delivery_counts(store.topology("r", steps=(0, 1))) == {"ac": 1}


def test_spawned_workers_and_fresh_contexts_are_dynamic(store, record_run):
    for id, fresh, tool in (
        ("fresh", True, "x"),
        ("spawned", False, "spawn"),
        ("kept", False, "x"),
    ):
        with record_run(id, "hw") as run:
            for _ in range(2):
                with run.activation("h") as activation:
                    activation.send(activation.call(tool, {}, "a job"), "w", "delegation")
                with run.activation("w", fresh=fresh) as activation:
                    activation.say("done", "h", "reply")
    result = (
        store.topology("kept").pattern[0],
        *(store.topology(r).pattern[0] for r in ("fr", "sp")),
    )
    assert result == ("supervisor", *["dynamically created workers"] * 2)


def test_phase_boundaries_are_given_or_detected(store, ingest_sends):
    ingest_sends("r", "a>b b>a " * 15 + "a>c c>a " * 15)
    result = store.phases("r")
    assert result[["start", "end"]].values.tolist() == [[0, 30], [30, 60]]
    assert result.edges[1][0] == {
        "sender": "a",
        "recipient": "c",
        "deliveries": 15,
        "probability": 1,
    }
    assert list(itertools.chain(*store.phases("r", [45, 0, 5, 60]).values[:, :1])) == [0, 5, 45]
    assert len(store.phases("r", [])) == 1


def test_a_run_without_sends_has_no_rows(store, record_run):
    with record_run("r", "a"):
        pass
    assert store.topology("r").empty and store.phases("r").empty
    assert store.diff("r", "r").same.all()


def test_invalid_options_raise_descriptive_errors(store, ingest_sends):
    ingest_sends("r", "a>b")
    for error, match, options in [
        (NotFound, "tag 'x'", {"tag": "x"}),
        (NotFound, "no task", {"task": "x"}),
        (NotFound, "group 'g'", {"groups": {"g": ["x"]}}),
        (BadInput, "in both", {"groups": {"g": ["a"], "h": ["*"]}}),
        (BadInput, "range", {"steps": (3, 1)}),
        (BadInput, "by agent", {"by": "x"}),
        (BadInput, "not 'colour'", {"colour": 1}),
    ]:
        with pytest.raises(error, match=match):
            store.topology("r", **options)
    with pytest.raises(NotFound, match="no run"):
        store.topology("x")
    with pytest.raises(BadInput, match="from 0 to 1, not 2"):
        store.phases("r", [2])


def test_topology_phases_and_diff_commands(cli, ingest_sends):
    ingest_sends("r", "h>ab a>h b>h")
    ingest_sends("s", "h>a a>h")
    assert cli("topology", "r", "--group", "w=a,b", "--steps", ":2", "--json").json == [
        {
            "sender": "h",
            "recipient": "w",
            "deliveries": 2,
            "probability": 1,
            "pattern": "sequential",
        }
    ]
    assert "Phase 2: steps 2:4" in cli("phases", "r", "--boundaries", "2").stdout
    assert "h -> b" in cli("diff", "r", "s").stdout


@pytest.mark.parametrize(
    ("file", "pattern"),
    [
        ("otel-spans/monocle/test_langgraph_multi_agent.json", "supervisor"),
        ("otel-spans/monocle/test_crewai_multi_agent.json", "sequential"),
        ("otel-spans/strands-evals/claude_live_spans.json", "dynamically created workers"),
        ("who-and-when/Hand-Crafted/15.json", "supervisor"),
        ("who-and-when/Algorithm-Generated/31.json", "mesh"),
    ],
)
def test_patterns_of_real_teams(store, shared, file, pattern):
    [run] = store.ingest(shared / "traces" / file).run
    assert set(store.topology(run).pattern) == {pattern}
