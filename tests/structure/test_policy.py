import pandas
import pytest

from dig_tag import BadInput, NotFound
from dig_tag.analysis.policy.recommend import compute_wilson_interval


def assign_task(run, worker, kind, passed, goal="Job"):
    with run.activation("p") as activation:
        activation.send(task := activation.open(goal, kind=kind), worker)
    with run.activation(worker) as activation:
        activation.model("m", "do it", "done", tokens_in=10, tokens_out=5, cost=0.5)
        activation.send(task := activation.update(task, {"status": "completed"}), "p")
    if passed is not None:
        with run.activation("p") as activation:
            activation.attach(task, verdict="pass" if passed else "fail")
    return task


def read_assignments(store):
    rows = store.decisions("r").dropna(subset="role")
    return rows[["recipient", "role", "success", "basis"]].values.tolist()


def test_a_row_has_context_choice_effect_evidence_outcome_and_cost(store, record_run, tmp_path):
    with record_run("r", "pa") as run:
        assign_task(run, "a", "code", False)
        run.outcome("failure", 0.25)
    table = store.decisions("r", parquet=tmp_path / "out.parquet")
    assert list(table.tool) == ["open", "send", "m", "update", "send", "attach"]
    expected_send = {
        **{"agent": "p", "previous_tool": "open", "task_kind": "code", "goal": "Job"},
        **{"recipient": "a", "role": "work", "success": False, "basis": "evidence"},
        **{"outcome": "failure", "score": 0.25, "recipient_tokens": 15, "recipient_cost": 0.5},
    }
    assert table.loc[1, list(expected_send)].to_dict() == expected_send
    assert list(table.loc[3, ["effect", "version", "verdict"]]) == ["update", "q2", "fail"]
    assert read_assignments(store) == [
        ["a", "work", False, "evidence"]
    ]  # The worker's report is not an assignment.
    saved = pandas.read_parquet(tmp_path / "out.parquet")
    assert (list(saved.columns), len(saved), saved.cost.sum()) == (list(table.columns), 6, 0.5)


def test_success_after_reassignment_is_credited_to_the_second_worker(store, record_run):
    with record_run("r", "pab") as run:
        task = assign_task(run, "a", "code", False)
        with run.activation("p") as activation:
            activation.send(task, "b")
        with run.activation("b") as activation:
            task = activation.update(task, "better")
        run.evidence(task, source="ci", verdict="pass")
    assert read_assignments(store) == [
        ["a", "work", False, "evidence"],
        ["b", "work", True, "evidence"],
    ]


def test_each_part_of_a_broadcast_split_is_credited_to_its_worker(store, record_run):
    with record_run("r", "pab") as run:
        with run.activation("p") as activation:
            parts = activation.split(activation.open("All", kind="code"), ["one", "two"])
            activation.send(parts[0], ["a", "b"], "delegation", cost=1)
        for worker, part, verdict in zip("ba", parts, ("pass", "fail"), strict=True):
            with run.activation(worker) as activation:
                activation.attach(activation.update(part, "done"), verdict=verdict)
    assert read_assignments(store) == [
        ["a", "work", False, "evidence"],
        ["b", "work", True, "evidence"],
    ]
    assert list(store.recommend("code").agent) == ["b", "a"]
    assert store.decisions("r").cost.sum() == 1


@pytest.mark.parametrize(
    ("outcome", "expected"), [(None, [True, "status"]), ("failure", [False, "outcome"])]
)
def test_without_evidence_the_outcome_or_the_status_decides(store, record_run, outcome, expected):
    with record_run("r", "pa") as run:
        assign_task(run, "a", "code", None)
        run.finish(outcome)
    assert read_assignments(store) == [["a", "work", *expected]]


def test_a_review_succeeds_if_a_later_verdict_agrees(store, record_run):
    with record_run("r", "paxyz") as run:
        for reviewer, verdict, later_verdict in (
            ("x", "pass", "fail"),
            ("y", "fail", "fail"),
            ("z", "pass", None),
        ):
            task = assign_task(run, "a", "code", None)
            with run.activation("p") as activation:
                activation.send(task, reviewer)
            with run.activation(reviewer) as activation:
                activation.attach(task, verdict=verdict)
            if later_verdict:
                run.evidence(task, source="ci", verdict=later_verdict)
    ranked = store.recommend("code", "r", role="review")
    assert ranked[["agent", "successes", "failures"]].values.tolist() == [
        ["y", 1, 0],
        ["z", 0, 0],
        ["x", 0, 1],
    ]


def test_many_successes_outrank_a_single_success(store, record_run, cli):
    with record_run("r", "pab") as run:
        assign_task(run, "a", "code", True, goal="Fix the parser")
        assign_task(run, "a", "prose", True)
        for passed in [True] * 7 + [False]:
            assign_task(run, "b", "code", passed)
    best, single_trial = cli("recommend", "Code", "--from", "r", "--json").json
    assert (best["agent"], best["rate"], best["cost"], single_trial["rate"]) == ("b", 0.875, 0.5, 1)
    assert list(store.recommend(None, "r", goal="parser").agent) == ["a"]
    with pytest.raises(NotFound, match="the kinds are code and prose"):
        store.recommend("art", "r")
    with pytest.raises(BadInput, match="role"):
        store.recommend("code", role="boss")


def test_wilson_interval_matches_reference_values():
    assert compute_wilson_interval(81, 263) == pytest.approx((0.2553, 0.3662), abs=1e-4)
    assert compute_wilson_interval(0, 20) == pytest.approx((0, 0.1611), abs=1e-4)
