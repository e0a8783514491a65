"""Commands that run Cypher: `query` and `cypher`."""

import json
from typing import Annotated, Any

import typer

import dig_tag
from dig_tag.cli.output import CsvOption, JsonOption, print_table, print_text, print_to_stderr
lazy from dig_tag import cypher
lazy from dig_tag.store import queries

ParametersArgument = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="[KEY=VALUE]...", help="KEY=VALUE is a string; KEY:=JSON is any other type."
    ),
]


def execute_query(
    name: Annotated[str | None, typer.Argument(metavar="[NAME]", help="A library query.")] = None,
    pairs: ParametersArgument = None,
    print_cypher: Annotated[
        bool, typer.Option("--cypher", help="Print the Cypher without running it.")
    ] = False,
    as_json: JsonOption = False,
    as_csv: CsvOption = False,
) -> None:
    """Run a library query, or list the queries if NAME is omitted."""
    if name is None:
        print_table(
            queries.list_library_queries(), as_json, as_csv, ["name", "parameters", "question"]
        )
        return
    text, parameters = cypher.get_query(name).text, parse_key_values(pairs)
    if print_cypher:
        print_text(text.rstrip())
        return
    with dig_tag.connect() as store:
        print_table(store.table(name, **parameters), as_json, as_csv)


def execute_cypher(
    text: Annotated[str, typer.Argument(metavar="TEXT", help="A Cypher statement.")],
    pairs: ParametersArgument = None,
    write: Annotated[bool, typer.Option("--write", help="Allow changes to the graph.")] = False,
    as_json: JsonOption = False,
    as_csv: CsvOption = False,
) -> None:
    """Run ad hoc Cypher."""
    parameters = parse_key_values(pairs)
    with dig_tag.connect() as store:
        table = store.cypher_table(text, parameters, write=write)
    if table.columns or as_json or as_csv:
        print_table(table, as_json, as_csv)
    else:
        print_to_stderr("Done.")


def parse_key_values(pairs: list[str] | None) -> dict[str, Any]:
    parameters: dict[str, Any] = {}
    for pair in pairs or ():
        key, separator, value = pair.partition("=")
        if not separator or not key.removesuffix(":"):
            raise dig_tag.BadInput(f"{pair!r} is not a parameter; expected KEY=VALUE or KEY:=JSON")
        try:
            parameters[key.removesuffix(":")] = json.loads(value) if key.endswith(":") else value
        except ValueError as error:
            raise dig_tag.BadInput(f"the value in {pair!r} is not valid JSON ({error})") from None
    return parameters
