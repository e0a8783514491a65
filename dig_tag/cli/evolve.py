"""`dig-tag evolve`, and those of its commands that use a model."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer
lazy from rich.console import Console

import dig_tag
from dig_tag.cli.evolve_library import LIBRARY_COMMANDS, AtOption, LibraryOption, print_change
from dig_tag.cli.evolve_model import ModelOptions, add_model_options
from dig_tag.cli.output import (
    CsvOption,
    JsonOption,
    RunArgument,
    print_fields,
    print_json,
    print_table,
    print_text,
    print_to_stderr,
)
from dig_tag.errors import DigTagError
lazy from dig_tag.evolution.common.mcp_toolsets import parse_mcp_target
lazy from dig_tag.evolution.demo.ownership import remove_demo
lazy from dig_tag.evolution.demo.protocol import run_demo
lazy from dig_tag.evolution.evaluation.trial import Trial
lazy from dig_tag.evolution.experiment import ALL_CONDITIONS, experiment
lazy from dig_tag.evolution.scores import figure, summary, tabulate_trials
lazy from dig_tag.evolution.tasks import FunctionLoader, read_sources
lazy from dig_tag.plots.figure import get_image_format

app = typer.Typer(
    help="Teams, rules and skills that evolve. Start with `dig-tag evolve demo`.",
    no_args_is_help=True,
    rich_markup_mode=None,
)


def _validate_plot_path(path: Path | None) -> Path | None:
    """Reject an unsupported suffix before any task runs."""
    if path:
        get_image_format(path)
    return path


FilesArgument = Annotated[
    list[Path], typer.Argument(metavar="FILE...", help="JSON Lines, or a YAML suite.")
]
WorkersOption = Annotated[int, typer.Option(min=1, max=64, help="Tasks to run concurrently.")]
SeedOption = Annotated[int, typer.Option(help="The random seed for the order of tasks.")]
LimitOption = Annotated[int | None, typer.Option(min=1, help="Learn from the first LIMIT tasks.")]
GateOption = Annotated[
    bool, typer.Option("--gate", help="Test each change on the validation tasks.")
]
AgainOption = Annotated[bool, typer.Option("--again", help="Repeat tasks that are already done.")]
PlotOption = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE", callback=_validate_plot_path, help="Plot the scores as .png, .svg or .pdf."
    ),
]


@app.command("demo")
def run_or_remove_demo(
    tasks: Annotated[int, typer.Option(help="Learning tasks, over three families.")] = 116,
    holdout: Annotated[int, typer.Option(help="Holdout tasks in each family.")] = 8,
    plot: PlotOption = None,
    remove: Annotated[
        bool, typer.Option("--remove", help="Delete the libraries and runs that the demo created.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Evolve and score a separate library with a simulated model. It needs no API key."""
    with dig_tag.connect() as store:
        if remove:
            return print_fields({"runs_deleted": remove_demo(store.db)}, as_json)
        print_to_stderr(
            f"Evolving on {tasks} simulated tasks, as scoped teams and as one shared team…"
        )
        with Console(stderr=True).status("") as status:
            result = run_demo(
                store.db,
                tasks,
                holdout,
                lambda trial: status.update(f"{trial.condition}: {trial.run}"),
            )
    if plot:
        figure(result.results, "Holdout scores of a SIMULATED model").save(plot)
    return print_json(result.to_dict()) if as_json else print_text(str(result))


@app.command("solve")
@add_model_options
def solve_question(
    options: ModelOptions,
    question: str,
    tool: Annotated[
        list[str] | None, typer.Option(metavar="FILE.py:NAME", help="A function to use as a tool.")
    ] = None,
    mcp: Annotated[
        list[str] | None, typer.Option(metavar="COMMAND|URL", help="An MCP server with tools.")
    ] = None,
    at: AtOption = None,
    name: LibraryOption = "main",
    as_json: JsonOption = False,
) -> None:
    """Have a team answer one question. The library does not change."""
    loader = FunctionLoader(Path())
    tools = [loader.load_function(reference) for reference in tool or ()]
    tools += [parse_mcp_target(target) for target in mcp or ()]
    with options.open_evolver(name) as evolver:
        trial = evolver.solve(question, tools, at=at)
    if trial.answer is None:
        raise DigTagError(f"no answer: {trial.error}; see `dig-tag diagnose {trial.run}`")
    if as_json:
        return print_json(vars(trial))
    print_text(trial.answer)
    return print_to_stderr(f"How it was reached: dig-tag why {trial.run}")


@app.command("learn")
@add_model_options
def learn_from_tasks(
    options: ModelOptions,
    files: FilesArgument,
    approval: Annotated[
        bool, typer.Option("--approval", help="Keep changes pending until you approve them.")
    ] = False,
    gate: GateOption = False,
    condition: Annotated[
        str, typer.Option(help="full, no-rules, no-teams, single-agent or shared-team.")
    ] = "full",
    seed: SeedOption = 0,
    limit: LimitOption = None,
    again: AgainOption = False,
    workers: WorkersOption = 1,
    name: LibraryOption = "main",
    as_json: JsonOption = False,
    as_csv: CsvOption = False,
) -> None:
    """Solve a shuffled stream of tasks and reflect on each. It resumes where it stopped."""
    sources = read_sources(files)
    with options.open_evolver(name, workers) as evolver:
        trials = evolver.learn(
            sources,
            condition=condition,
            seed=seed,
            limit=limit,
            approval=approval,
            gate=gate,
            again=again,
        )
    if not trials:
        print_to_stderr(
            "The library has already learned from all these tasks; --again repeats them."
        )
    columns = ["run", "team", "outcome", "score", "changed"]
    print_table(tabulate_trials(trials), as_json, as_csv, columns)
    _require_no_errors(trials)


@app.command("evaluate")
@add_model_options
def evaluate_library(
    options: ModelOptions,
    files: FilesArgument,
    at: AtOption = None,
    condition: Annotated[
        list[str] | None, typer.Option(help="As for `learn`; repeat it to compare. [default: full]")
    ] = None,
    plot: PlotOption = None,
    again: AgainOption = False,
    workers: WorkersOption = 1,
    name: LibraryOption = "main",
    as_json: JsonOption = False,
    as_csv: CsvOption = False,
) -> None:
    """Score a library on holdout tasks. A task that it has learned from is refused."""
    sources, trials = read_sources(files, "holdout"), []
    with options.open_evolver(name, workers) as evolver:
        revision = evolver.library.read_state(at).revision
        for condition_name in condition or ["full"]:
            trials += evolver.evaluate(sources, at=revision, condition=condition_name, again=again)
    _print_scores(trials, plot, as_json, as_csv)


@app.command("experiment")
@add_model_options
def run_experiment(
    options: ModelOptions,
    suite: Annotated[Path, typer.Argument(help="A YAML suite with tasks and holdout tasks.")],
    evaluate_with: Annotated[
        str | None, typer.Option(metavar="MODEL", help="Another model for the holdout tasks.")
    ] = None,
    evaluate_url: Annotated[
        str | None, typer.Option(metavar="URL", help="The server of --evaluate-with.")
    ] = None,
    individual: Annotated[
        bool, typer.Option("--individual", help="Evolve a separate library for each source.")
    ] = False,
    condition: Annotated[
        list[str] | None,
        typer.Option(help="As for `learn`, or unevolved. Repeatable. [default: all six]"),
    ] = None,
    gate: GateOption = False,
    seed: SeedOption = 0,
    limit: LimitOption = None,
    plot: PlotOption = None,
    workers: WorkersOption = 1,
    name: LibraryOption = "experiment",
    as_json: JsonOption = False,
    as_csv: CsvOption = False,
) -> None:
    """Evolve a library and score it against ablations and baselines. It is resumable."""
    sources, holdout_llm = read_sources([suite]), None
    if evaluate_with:
        holdout_options = replace(options, model=evaluate_with, base_url=evaluate_url, price=None)
        holdout_llm = holdout_options.create_llm()
    with options.open_evolver(name, workers) as evolver:
        trials = experiment(
            evolver,
            sources,
            conditions=condition or ALL_CONDITIONS,
            individual=individual,
            evaluate_with=holdout_llm,
            gate=gate,
            seed=seed,
            limit=limit,
        )
    _print_scores(trials, plot, as_json, as_csv)


@app.command("reflect")
@add_model_options
def reflect_on_run(
    options: ModelOptions,
    run: RunArgument,
    apply: Annotated[bool, typer.Option("--apply", help="Do not wait for approval.")] = False,
    answer: Annotated[
        str | None, typer.Option(help="The expected answer, which is kept out of the library.")
    ] = None,
    name: LibraryOption = "main",
    as_json: JsonOption = False,
) -> None:
    """Learn from a stored run of any framework. The change waits for your approval."""
    with options.open_evolver(name) as evolver:
        change = evolver.reflect(run, approval=not apply, answer=answer)
    print_change(change, as_json)
    if change.status == "pending":
        library_option = "" if name == "main" else f" -l {name}"
        print_to_stderr(f"To apply it: dig-tag evolve approve {change.id}{library_option}")


for command_name, command in LIBRARY_COMMANDS.items():
    app.command(command_name)(command)


def _print_scores(trials: Sequence[Trial], plot: Path | None, as_json: bool, as_csv: bool) -> None:
    print_table(results := summary(trials), as_json, as_csv)
    if plot:
        figure(results, "Holdout scores").save(plot)
    _require_no_errors(trials)


def _require_no_errors(trials: Sequence[Trial]) -> None:
    if errors := [trial.error for trial in trials if trial.outcome == "error"]:
        raise DigTagError(
            f"{len(errors)} of {len(trials)} tasks ended in an error and have no score "
            f"({errors[0]}); run the same command to retry them"
        )
