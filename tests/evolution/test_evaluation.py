import json

import pytest

from dig_tag import BadInput, Conflict
from dig_tag.evolution import scores
from dig_tag.evolution.evaluation.intervals import compute_confidence_interval
from dig_tag.evolution.experiment import experiment
from dig_tag.evolution.tasks import Source, Task, read_sources, read_tasks, score_exact_match
from tests.evolution.scripted_models import create_scripted_model, serve_scripted_model


def create_source(name, answer):
    tasks = [Task(str(n), f"{name} question {n}", answer) for n in range(3)]
    return Source(name, tasks[:2], tasks[2:])


def test_streams_resume_and_holdout_tasks_are_not_learned_from(store, library):
    sources = [create_source("north", "Oslo"), create_source("west", "Bergen")]
    evolver = store.evolver(create_scripted_model(), live=False, workers=2)
    first, rest = evolver.learn(sources, limit=1), evolver.learn(sources)
    assert len({(t.source, t.task) for t in first + rest}) == len(first + rest) == 4
    before = library.read_state()
    trials = evolver.evaluate(sources)
    assert library.read_state() == before
    assert list(scores.summary(trials).frame().score) == [1, 0, 0.5]
    assert [(t.run, t.resumed) for t in evolver.evaluate(sources)] == [
        (t.run, True) for t in trials
    ]
    with pytest.raises(BadInput, match="overlap"):
        evolver.evaluate([Source("x", holdout=[Task("new", "NORTH question 0", "Oslo")])])


def test_individual_streams_and_another_model_for_scoring(store):
    sources = [create_source("north", "Oslo"), create_source("west", "Bergen")]
    holdout_model = create_scripted_model(assign=("finish", {"answer": "Bergen"}))
    evolver = store.evolver(create_scripted_model(), live=False)
    trials = experiment(
        evolver, sources, conditions=["full"], individual=True, evaluate_with=holdout_model, limit=1
    )
    assert [(t.source, t.score) for t in trials] == [("north", 0), ("west", 1)]
    assert [c.run[:4] for c in store.library("main.west").changes() if c.run] == ["west"]
    with pytest.raises(Conflict, match="other tasks"):
        experiment(evolver, sources, limit=2)


def test_the_experiment_edit_and_show_commands(cli, library, tmp_path):
    for name, question in ("train", "Capital?"), ("test", "Seat?"):
        (tmp_path / f"{name}.jsonl").write_text(json.dumps({"question": question}))
    (tmp_path / "judge.py").write_text("def score(task, answer):\n    return len(answer) / 5\n")
    suite = tmp_path / "suite.yaml"
    suite.write_text(
        "sources:\n  s: {tasks: train.jsonl, holdout: test.jsonl, evaluator: 'judge.py:score'}"
    )
    with serve_scripted_model() as url:
        model = "-m", "m", "--base-url", url, "--price", 1, 1
        [row] = cli("evolve", "experiment", suite, *model, "--condition", "full", "--json").json
    assert (row["score"], row["cost"]) == (0.8, pytest.approx(4e-5))
    cli("evolve", "edit", "pair/cite", "instruction=Quote it.", "--reason", "Clearer.")
    assert "Clearer.\n  -instruction: Name the page." in cli("evolve", "show", "pair/cite").stdout


def test_read_tasks_accepts_gaia_files_and_reports_invalid_lines(tmp_path):
    (tmp_path / "a.txt").write_text("attached")
    row = {"task_id": "g1", "Question": "Qué?", "Level": 1, "Final answer": 3, "file_name": "a.txt"}
    path = tmp_path / "metadata.jsonl"
    path.write_bytes(b"\xef\xbb\xbf\r\n" + json.dumps(row).encode() + b"\r\n\r\n")
    assert read_tasks(path) == [Task("g1", "Qué?", "3", tmp_path / "a.txt")]
    for text, message in [
        ('{"question": "a", "answer": 1}\n{"answer": 1}\n', "line 2"),
        ('{"question": "a", "answer": 1}\n{"question": "b', "cut off"),
        (
            '{"question": "a", "answer": 1, "file_name": "../a.txt"}',
            "not in the task file's directory",
        ),
        ('{"question": "a"}', "needs an answer"),
        ("", "no tasks"),
    ]:
        path.write_text(text)
        with pytest.raises(BadInput, match=message):
            read_sources([path])


@pytest.mark.parametrize(
    ("expected", "answer", "score"),
    [
        *[("1000", "$1,000.00", 1), ("St. Louis", "st louis", 1), ("a, 2", "A;2.0", 1)],
        *[("5", "-5", 0), ("1.5", "15", 0), ("a, b", "b, a", 0), ("C", "C++", 0), ("x", "", 0)],
        ("1/23", "12/3", 0),
    ],
)
def test_score_exact_match(expected, answer, score):
    assert score_exact_match(Task("t", "q", expected), answer) == score


def test_confidence_intervals():
    assert compute_confidence_interval([1] * 8 + [0] * 2) == pytest.approx(
        (0.4902, 0.9433), abs=1e-4
    )
    low, high = compute_confidence_interval([10, 20, 30, 40])
    assert 10 <= low < 25 < high <= 40
