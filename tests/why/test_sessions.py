"""`why` on coding sessions, whose tasks are inferred."""

import pytest

from tests.loaders.sessions.transcript_builders import CWD, ClaudeTranscript, build_claude_team


@pytest.fixture
def explain_session(store, tmp_path):
    def ingest_and_explain(session, id=None, **options):
        store.ingest(session.write_files(tmp_path))
        return store.why("s1", id, **options)

    return ingest_and_explain


def get_warning_kinds(explanation):
    return [warning.kind for warning in explanation.warnings]


def add_turn(session, prompt, *steps):
    session.add_user_message(prompt)
    for step in steps:
        if step.endswith(".py"):
            session.add_tool_call(
                "Edit", file_path=step if step.startswith("/") else f"{CWD}/{step}"
            )
        elif step == "commit":
            session.add_tool_call("Bash", "[main 1a2b3c4] Fix", command="git commit -am Fix")
        else:
            output = "Exit code 1\n" * (step == "failed") + f"=== 1 {step} in 0.1s ==="
            session.add_tool_call("Bash", output, step == "failed", command="pytest")
    session.add_text_response(f"Done: {prompt}")
    return session


def test_each_part_lists_its_agents_and_writes(explain_session, store):
    explanation = explain_session(build_claude_team())
    assert (explanation.goal, explanation.state["answer"]) == ("Fix the cart total", "Fixed.")
    assert [(part.goal, part.agents[0], part.wrote) for part in explanation.parts] == [
        ("Fix the cart total", "main", ["commit:1a2b3c4"]),
        ("Round prices", "ann", ["cart.py"]),
        ("Review", "Explore", []),
    ]
    assert "wrote cart.py; test passed" in str(explanation)
    assert 'gave "Looks right."' in str(explanation)
    assert get_warning_kinds(explanation) == ["unread"]
    assert [(other.id, other.goal) for other in explanation.others] == [("turn-2", "Push it")]
    assert "user rejected Bash" in str(store.why("s1", "turn-2"))
    assert store.why("s1", f"{CWD}/cart.py").goal == "Round prices"
    assert store.why("s1", "round pri").parts[0].agents[0] == "ann"
    assert store.why("s1", "1a2b3c4d5e6f").version == explanation.version
    detail = str(store.why("s1", detail=True))
    assert all(version in detail for version in explanation.lineage)


def test_the_default_is_the_last_turn_with_a_write(explain_session):
    session = add_turn(
        add_turn(add_turn(ClaudeTranscript(), "First", "a.py"), "Second", "b.py"), "1"
    )
    explanation = explain_session(session)
    assert (explanation.turn, get_warning_kinds(explanation)) == (2, ["unchecked"])
    assert [other.goal for other in explanation.others] == ["First", "1"]


@pytest.mark.parametrize(
    ("steps", "warnings"),
    [
        (["a.py", "passed"], []),
        (["a.py", "failed", "a.py", "passed"], []),
        (["a.py", "passed", "/tmp/scratch.py"], []),
        (["a.py", "passed", "a.py"], ["outdated"]),
        (["a.py", "passed", "failed"], ["failing"]),
        (["a.py", "failed", "a.py"], ["failing"]),
    ],
)
def test_a_check_is_current_until_a_file_is_written(explain_session, steps, warnings):
    assert (
        get_warning_kinds(explain_session(add_turn(ClaudeTranscript(), "Fix it", *steps)))
        == warnings
    )


def test_a_check_in_a_later_turn_covers_files_that_have_not_changed(explain_session, store):
    session = add_turn(add_turn(ClaudeTranscript(), "First", "a.py"), "Second", "a.py")
    explanation = explain_session(add_turn(session, "Test it", "passed"))
    assert ([item.when for item in explanation.evidence], get_warning_kinds(explanation)) == (
        ["later"],
        [],
    )
    assert get_warning_kinds(store.why("s1", "turn-1")) == ["unchecked"]


def test_a_commit_is_explained_with_the_turn_that_wrote_its_files(explain_session):
    session = add_turn(
        add_turn(add_turn(ClaudeTranscript(), "Fix it", "a.py", "passed"), "Why?"),
        "Commit",
        "commit",
    )
    explanation = explain_session(session)
    assert [(part.turn, part.wrote) for part in explanation.parts] == [
        (3, ["commit:1a2b3c4"]),
        (1, ["a.py"]),
    ]
    assert (explanation.part_of, get_warning_kinds(explanation)) == ("Fix it", [])


def test_real_team_session_has_unread_messages(store, shared):
    store.ingest(shared / "traces/claude-code/claude-code-log/team-worktrees")
    explanation = store.why("ef958aa1")
    assert (len(explanation.agents), explanation.tool_calls) == (7, 117)
    assert [warning.message for warning in explanation.warnings] == [
        "3 messages to alice, bob and carol were never read (lines 99 to 105)",
        "No test or independent check covers this result",
    ]


def test_real_session_claims_success_with_open_parts(store, shared):
    store.ingest(shared / "traces/claude-code/claude-code-log/sound-recorder")
    explanation = store.why("7acd37a8")
    assert "migration is complete" in explanation.state["answer"]
    assert get_warning_kinds(explanation) == ["failed_call", "open", "unchecked"]
    assert len(explanation.warnings[1].ids) == 2
