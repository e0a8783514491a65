"""Generate the command reference, the query reference and the JSON Schema from the code."""

import json
from collections import Counter
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import typer.main

from dig_tag import cypher
from dig_tag.cli.app import app
from dig_tag.loaders.native import build_json_schema

ROOT = Path(__file__).parents[1]
NOTICE = "<!-- Written by scripts/generate_docs.py. -->"
SHARED_OPTION_MIN_COMMANDS = 3
CLI_INTRODUCTION = """# Commands

`RUN` is a run's id, a unique prefix of it, or `last`: the run most recently added or changed.

Every command that prints results takes `--json`, and those that print tables also take `--csv`. In
CSV, text that a spreadsheet would evaluate as a formula gets a leading apostrophe. Results go to
standard output; progress and warnings go to standard error. A failure, including an unknown run or
id, prints a message and exits with a non-zero status.
"""
QUERIES_INTRODUCTION = """# The query library

```sh
dig-tag query lineage run=demo version=q6
dig-tag query lineage --cypher        # the text, to paste into Neo4j Browser
dig-tag cypher 'MATCH (c:Call {tool: $tool}) RETURN c.run, c.id LIMIT $n' tool=send n:=5
```

In Python, `store.query("lineage", run="demo", version="q6")` returns a DataFrame, with states and
payloads decoded. Each entry below reads `name(parameters)`: question → columns. A parameter marked
`?` is optional; in Browser, set it to null. A parameter whose type is a [label](graph.md) takes the
id of such a node.
"""


class ParameterEntry(NamedTuple):
    label: str
    description: str

    def __str__(self):
        return f"- `{self.label}`: {self.description}"


def iterate_commands(group, path):
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from iterate_commands(command, [*path, name])
        elif not command.hidden:
            yield [*path, name], command


def is_option(parameter):
    return parameter.param_type_name == "option"


def format_label(parameter):
    metavar = parameter.metavar or parameter.name.upper()
    if not is_option(parameter):
        return metavar.replace("[", "").replace("]", "")
    return ", ".join(parameter.opts) + ("" if parameter.is_flag else f" {metavar}")


def format_usage(path, command):
    arguments = (
        format_label(parameter) if parameter.required else f"[{format_label(parameter)}]"
        for parameter in command.params
        if not is_option(parameter)
    )
    return " ".join([*path, *arguments])


def iterate_entries(command):
    """Yield the parameters of `command` that the introduction and its usage line do not explain."""
    for parameter in command.params:
        label, description = format_label(parameter), parameter.help or ""
        if parameter.hidden or label in ("--json", "--csv"):
            continue
        if not is_option(parameter) and (
            not description or (label == "RUN" and parameter.required)
        ):
            continue
        if type(parameter.default) in (str, int, float) and parameter.default != "":
            description += f" [default: {parameter.default}]"
        yield ParameterEntry(label, " ".join(description.split()))


def find_shared_options(commands):
    """Return the options that are identical in several commands, at most one for each flag."""
    counts = Counter(entry for command in commands for entry in iterate_entries(command))
    options_by_flag = {}
    for entry, count in counts.most_common():
        if entry.label.startswith("--") and count >= SHARED_OPTION_MIN_COMMANDS:
            options_by_flag.setdefault(get_flag(entry), entry)
    return sorted(options_by_flag.values())


def get_flag(entry):
    return entry.label.split()[0].removesuffix(",")


def render_cli_page():
    commands = list(iterate_commands(typer.main.get_command(app), ["dig-tag"]))
    shared_options = find_shared_options(command for _, command in commands)
    lines = [CLI_INTRODUCTION, "## Shared options\n", *map(str, shared_options), ""]
    for path, command in commands:
        entries = list(iterate_entries(command))
        items = [str(entry) for entry in entries if entry not in shared_options]
        if flags := [f"`{get_flag(entry)}`" for entry in entries if entry in shared_options]:
            items.append(f"- [Shared](#shared-options): {', '.join(flags)}")
        lines += [f"## `{format_usage(path, command)}`\n", f"{command.help}\n"]
        lines += [*items, ""] if items else []
    return "\n".join(lines)


def render_query_section(topic, queries):
    lines = [f"## {topic.capitalize()}\n"]
    has_common_columns = len(queries) > 1 and len({query.columns for query in queries}) == 1
    if has_common_columns:
        lines.append(f"All of these return {', '.join(queries[0].columns)}.\n")
    for query in queries:
        parameters = ", ".join(f"{p.name}{'?' * p.optional}" for p in query.parameters)
        link = f"[`{query.name}({parameters})`](../cypher/{topic}/{query.name}.cypher)"
        columns = "" if has_common_columns else f" → `{', '.join(query.columns)}`"
        lines.append(f"- {link}: {query.question}{columns}")
    return "\n".join(lines) + "\n"


def render_queries_page():
    queries = cypher.load_query_catalogue().values()
    types = sorted({f"`{p.name}: {p.type}`" for query in queries for p in query.parameters})
    sections = (
        render_query_section(topic, list(topic_queries))
        for topic, topic_queries in groupby(queries, lambda query: query.topic)
    )
    return "\n".join([QUERIES_INTRODUCTION, f"Parameter types: {', '.join(types)}.\n", *sections])


def render_files():
    return {
        ROOT / "docs/cli.md": f"{NOTICE}\n{render_cli_page()}",
        ROOT / "docs/queries.md": f"{NOTICE}\n{render_queries_page()}",
        ROOT / "docs/formats/records.schema.json": json.dumps(build_json_schema(), indent=1) + "\n",
    }


if __name__ == "__main__":
    for path, text in render_files().items():
        path.write_text(text, encoding="utf-8")
