"""The Cypher library: one statement to a file.

A file whose opening comment lists `Columns:` is a library query, and is named by its stem:

    // The question that it answers?
    // Parameters: run: Run, version: TaskVersion, limit?: integer
    // Columns: version, task

A parameter's type is `string`, `integer`, `float`, `boolean`, `json`, `time`, or the label of
the node that it names; `?` makes it optional. Library queries stand alone, so that they can be
pasted into Browser. Other statements share parts with a line `// include directory/name`.
"""

import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from dig_tag.errors import NotFound

_ROOT = Path(__file__).parent
_INCLUDE = re.compile(r"^ *// include (\S+)$", re.MULTILINE)
_HEADER = re.compile(r"(.*?)(?: Parameters: (.*?))? Columns: (.*)")


@dataclass(frozen=True)
class QueryParameter:
    name: str
    type: str
    optional: bool

    def __str__(self) -> str:
        return f"{self.name}{'?' * self.optional}: {self.type}"


@dataclass(frozen=True)
class LibraryQuery:
    name: str
    topic: str
    question: str
    parameters: tuple[QueryParameter, ...]
    columns: tuple[str, ...]
    text: str


@cache
def load_statement(path: str) -> str:
    """Return the text of `cypher/PATH.cypher`, with its includes expanded."""
    text = (_ROOT / f"{path}.cypher").read_text(encoding="utf-8")
    return _INCLUDE.sub(lambda include: load_statement(include[1]), text)


@cache
def load_query_catalogue() -> dict[str, LibraryQuery]:
    paths = sorted(_ROOT.glob("*/*.cypher"))
    return {query.name: query for path in paths if (query := _parse_query(path))}


def get_query(name: str) -> LibraryQuery:
    if name not in load_query_catalogue():
        raise NotFound(f"there is no query {name!r}; `dig-tag query` lists them")
    return load_query_catalogue()[name]


def _parse_query(path: Path) -> LibraryQuery | None:
    text = path.read_text(encoding="utf-8")
    comment = re.match(r"(?://.*\n)*", text)
    header = comment and _HEADER.fullmatch(" ".join(re.sub(r"(?m)^//", "", comment[0]).split()))
    if not header:
        return None
    declarations = re.findall(r"(\w+)(\??): (\w+)", header[2] or "")
    parameters = tuple(
        QueryParameter(name, type, bool(optional_marker))
        for name, optional_marker, type in declarations
    )
    columns = tuple(header[3].split(", "))
    return LibraryQuery(path.stem, path.parent.name, header[1], parameters, columns, text)
