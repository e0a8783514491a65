"""Simulated runs with one injected fault each. The trace does not identify the faulty activation.

Runs include distractors: work on another task, failures that a retry resolved, and figures that
correct agents computed themselves.
"""

import random

from benchmarks.scenario_builder import ScenarioBuilder

WORKERS = [f"worker-{index}" for index in range(8)]
TIMEOUT_ERROR = {"type": "Timeout", "message": "no reply"}
CHECK_PROBABILITY = 0.4  # That a step is checked.
DETECTION_PROBABILITY = 0.8  # That a check of faulty work fails.


def build_team_scenario(run, rng, fault):
    """Join two rounds of four parts, and fail the review of the result.

    The fault is a figure that was `invented` in place of a look-up, or invented after a `failed`
    one, or a `silent` misreading by a worker that acted like the others. Half of the reviews name
    the wrong figure.
    """
    builder = ScenarioBuilder(run, "lead", *WORKERS, "clerk")
    builder.start_activation("lead")
    report_version, unrelated_version = (
        builder.open_task("Report"),
        builder.open_task("Book a room"),
    )
    builder.call_model("Book it", "clerk", kind="delegation")
    builder.start_activation("clerk")
    builder.add_call("book", error=TIMEOUT_ERROR)
    builder.update_task(unrelated_version, f"Room {rng.randrange(100, 999)}")
    builder.call_model("Booked", "lead", kind="reply")
    faulty_index, figures = (
        rng.randrange(len(WORKERS)),
        rng.sample(range(1000, 99999), len(WORKERS)),
    )
    activations = []
    for first_index in (0, 4):
        builder.start_activation("lead")
        parts = builder.split_task(
            report_version,
            *(f"Part {chr(65 + index)}" for index in range(first_index, first_index + 4)),
        )
        builder.call_model(
            "Take your parts", *WORKERS[first_index : first_index + 4], kind="delegation"
        )
        for index, part in enumerate(parts, first_index):
            activations.append(builder.start_activation(WORKERS[index]))
            _add_worker_calls(
                builder, rng, figures[index], fault if index == faulty_index else None
            )
            parts[index - first_index] = builder.update_task(part, {"figure": figures[index]})
            if rng.random() < CHECK_PROBABILITY and (
                index != faulty_index or rng.random() > DETECTION_PROBABILITY
            ):
                builder.attach_verdict(
                    parts[index - first_index], "pass"
                )  # Failed work would have been redone.
            builder.call_model("Finished", "lead", kind="reply")
        builder.start_activation("lead")
        report_version = builder.join_tasks(parts, {"figures": figures[: first_index + 4]})
    builder.attach_verdict(
        report_version,
        "fail",
        f"{figures[faulty_index]} is wrong" if rng.random() < 0.5 else "It is wrong",
    )
    return builder, activations[faulty_index]


def _add_worker_calls(builder: ScenarioBuilder, rng, figure, fault):
    if fault == "failed" or rng.random() < 0.3:
        builder.add_call("lookup", error=TIMEOUT_ERROR)
    if fault not in ("invented", "failed"):
        builder.call_tool(
            "lookup", f"It is {figure}" if rng.random() < 0.7 else f"Twice {figure / 2}"
        )
    builder.call_model(f"My figure is {figure}")


def build_pipeline_scenario(run, rng):
    """Twelve steps revise one draft, a few are checked, and a failure does not stop the run."""
    builder = ScenarioBuilder(run, "lead", *WORKERS)
    builder.start_activation("lead")
    draft, faulty_index, activations = builder.open_task("Draft"), rng.randrange(12), []
    for step in range(12):
        worker = rng.choice(WORKERS)
        builder.call_model("Your turn", worker)
        activations.append(builder.start_activation(worker))
        draft = builder.update_task(draft, f"revision {chr(97 + step)}")
        if step == 11 or rng.random() < CHECK_PROBABILITY:
            detected = step >= faulty_index and (step == 11 or rng.random() < DETECTION_PROBABILITY)
            builder.attach_verdict(draft, "fail" if detected else "pass")
    return builder, activations[faulty_index]


def build_code_scenario(run, rng):
    """Add up to 16 edits and some tests, until one fails. Half of the failures name the file."""
    builder = ScenarioBuilder(run, "lead", *WORKERS)
    builder.start_activation("lead")
    task, faulty_index, edits = builder.open_task("Refactor"), rng.randrange(16), []
    for step in range(16):
        worker, path = rng.choice(WORKERS), f"src/{rng.choice('abcdef')}_module.py"
        builder.call_model("Your turn", worker)
        edits.append((builder.start_activation(worker), path))
        builder.read_file(path)
        builder.write_file(path)
        if step == 15 or rng.random() < 0.2:
            if step >= faulty_index:
                break
            builder.run_tests(task, "pass")
    builder.run_tests(
        task, "fail", f"Error in {edits[faulty_index][1]}" if rng.random() < 0.5 else "1 failed"
    )
    return builder, edits[faulty_index][0]


SCENARIOS = {
    "invented": lambda run, rng: build_team_scenario(run, rng, "invented"),
    "failed": lambda run, rng: build_team_scenario(run, rng, "failed"),
    "silent": lambda run, rng: build_team_scenario(run, rng, "silent"),
    "pipeline": build_pipeline_scenario,
    "code": build_code_scenario,
}


def build_faulty_run(scenario, seed) -> tuple[ScenarioBuilder, str]:
    """Return the run's builder and the id of the faulty activation."""
    run = f"planted-{scenario}-{seed}"
    return SCENARIOS[scenario](run, random.Random(run))
