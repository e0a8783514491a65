"""The command that reproduces the paper's experiments."""

from typing import Annotated

import typer

import dig_tag
from dig_tag.cli.output import JsonOption, print_analysis, print_to_stderr


def reproduce_experiments(
    names: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[NAME]...",
            help="hub, patterns, convergence, phases, scale, domains, skills or repair. "
            "[default: all]",
        ),
    ] = None,
    quick: Annotated[bool, typer.Option("--quick", help="Use two seeds and small teams.")] = False,
    seeds: Annotated[
        int | None, typer.Option(min=1, help="Number of seeds. [default: 100]")
    ] = None,
    keep: Annotated[
        bool, typer.Option("--keep", help="Keep the runs, tagged `dig-tag-experiment`.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Reproduce the paper's experiments with simulated teams. --json includes the data."""
    with dig_tag.connect() as store:
        results = store.experiments(
            *names or (), quick=quick, seeds=seeds, keep=keep, progress=print_to_stderr
        )
    print_analysis(results, as_json)
