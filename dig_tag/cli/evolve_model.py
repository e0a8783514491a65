"""The options of every `dig-tag evolve` command that uses a model."""

import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import wraps
from typing import Annotated, Any

import typer

import dig_tag
from dig_tag.cli.output import print_to_stderr
lazy from dig_tag.evolution.budget import Budget
lazy from dig_tag.evolution.evaluation.trial import Trial
lazy from dig_tag.evolution.evolver import Evolver
lazy from dig_tag.evolution.llm import Llm


@dataclass
class ModelOptions:
    model: Annotated[
        str,
        typer.Option("--model", "-m", envvar="DIG_TAG_MODEL", help="Such as openai:gpt-5-mini."),
    ]
    base_url: Annotated[
        str | None,
        typer.Option(
            metavar="URL", help="An OpenAI-compatible server. Its key is DIG_TAG_MODEL_KEY."
        ),
    ] = None
    actions: Annotated[
        str, typer.Option(help="tools, or json for a model that cannot call tools.")
    ] = "tools"
    price: Annotated[
        tuple[float, float] | None,
        typer.Option(metavar="IN OUT", help="US dollars per million tokens, if not known."),
    ] = None
    timeout: Annotated[float, typer.Option(min=0.1, help="Seconds for one request.")] = 120
    max_tokens: Annotated[
        int, typer.Option("--max-tokens", min=1, help="Tokens for one reply.")
    ] = 4096
    steps: Annotated[int, typer.Option("--max-steps", help="Model calls for one task.")] = 100
    seconds: Annotated[float, typer.Option("--max-seconds", help="Seconds for one task.")] = 900
    cost: Annotated[float, typer.Option("--max-cost", help="US dollars for one task.")] = 2

    def create_llm(self) -> Llm:
        names = "model", "base_url", "actions", "price", "timeout", "max_tokens"
        return Llm(**{name: getattr(self, name) for name in names})

    @contextmanager
    def open_evolver(self, library: str, workers: int = 1) -> Iterator[Evolver]:
        llm, budget = self.create_llm(), Budget(self.steps, self.seconds, self.cost)
        with dig_tag.connect() as store:
            yield store.evolver(
                llm, library, budget=budget, workers=workers, progress=_print_progress
            )


def add_model_options(command: Callable[..., None]) -> Callable[..., None]:
    """Replace the first parameter of `command`, a `ModelOptions`, by an option for each field."""
    model_parameters = inspect.signature(ModelOptions).parameters
    _, *command_parameters = inspect.signature(command).parameters.values()
    parameters = [
        parameter.replace(kind=parameter.KEYWORD_ONLY)
        for parameter in (*model_parameters.values(), *command_parameters)
    ]

    @wraps(command)
    def run_command(**arguments: Any) -> None:
        options = ModelOptions(**{name: arguments.pop(name) for name in model_parameters})
        command(options, **arguments)

    run_command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run_command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run_command


def _print_progress(trial: Trial) -> None:
    outcome = f"{trial.outcome} (stored earlier)" if trial.resumed else trial.outcome
    details = filter(None, (outcome, trial.error, *trial.notes))
    print_to_stderr(f"{trial.condition} {trial.run}: {'; '.join(details)}")
