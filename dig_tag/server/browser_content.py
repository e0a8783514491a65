"""What dig-tag adds to Neo4j Browser: a style, a tour, favourites and graph queries."""

import html
import json
import re
from pathlib import Path
from string import Template

from dig_tag.cypher import load_query_catalogue, load_statement

CONTENT_DIRECTORY = "dig-tag"  # Relative to Browser's directory.
# Files in cypher/browser. The first line is the title, and the second binds the parameters.
GRAPH_QUERY_NAMES = (
    "run_list",
    "run_graph",
    "lineage_graph",
    "attribution_graph",
    "context_graph",
    "topology_graph",
    "team_graph",
)

_TEMPLATE_DIRECTORY = Path(__file__).with_name("browser_files")


def render_content_files() -> dict[str, str]:
    tour_queries = {name: html.escape(render_graph_query(name)) for name in GRAPH_QUERY_NAMES}
    return {
        "style.grass": _read_template("style.grass"),
        "tour.html": Template(_read_template("tour.html")).substitute(tour_queries),
        "setup.js": Template(_read_template("setup.js")).substitute(
            favourites=json.dumps(_build_favourites()), style=json.dumps(_parse_style_sheet())
        ),
    }


def render_graph_query(name: str, **parameters: str | None) -> str:
    """Return the query `name` with each parameter replaced by a literal, null by default."""
    text = load_statement(f"browser/{name}").replace("\n\n", "\n").strip()
    # A JSON string is also a Cypher string.
    return re.sub(
        r"\$(\w+)", lambda match: json.dumps(parameters.get(match[1]), ensure_ascii=False), text
    )


def _build_favourites() -> dict[str, list[dict[str, str]]]:
    """Return the favourites by local storage key. Browser titles each with its first line."""
    scripts = [("pictures", name, render_graph_query(name)) for name in GRAPH_QUERY_NAMES]
    scripts += [
        (query.topic, query.name, f"// {query.name}\n{query.text}")
        for query in load_query_catalogue().values()
    ]
    return {
        "neo4j.folders": [
            {"id": f"dig-tag-{topic}", "name": f"dig-tag: {topic}"}
            for topic in dict.fromkeys(topic for topic, _, _ in scripts)
        ],
        "neo4j.documents": [
            {"id": f"dig-tag-{topic}-{name}", "folder": f"dig-tag-{topic}", "content": text}
            for topic, name, text in scripts
        ],
    }


def _parse_style_sheet() -> dict[str, dict[str, str]]:
    """Return the style sheet in the form that Browser keeps in local storage."""
    rules = re.findall(r"(?m)^(\S+) \{(.*)\}$", _read_template("style.grass"))
    return {
        selector: dict(re.findall(r'([\w-]+): "?([^;"]+)"?;', declarations))
        for selector, declarations in rules
    }


def _read_template(name: str) -> str:
    return (_TEMPLATE_DIRECTORY / name).read_text(encoding="utf-8")
