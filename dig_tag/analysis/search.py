"""Finding runs by their content."""

import re
from itertools import batched
from math import ceil
from typing import Any

from dig_tag.analysis.repair.values import extract_excerpt, unescape_json
from dig_tag.concurrency import CONCURRENCY, map_concurrently
from dig_tag.errors import BadInput
from dig_tag.model.values import serialize_json
from dig_tag.store.database import Database
from dig_tag.store.queries import Table
from dig_tag.store.readers.lookup import SearchMatch, find_search_candidates, find_search_matches

COLUMNS = ["run", "started", "project", "title", "who", "id", "file", "line", "excerpt"]
_TERM = re.compile(r'"([^"]*[^"\s][^"]*)"|(\S+)')


def search_runs(
    db: Database, text: str, project: str | None = None, limit: int | None = None
) -> Table:
    """Return the runs, newest first, in which one passage has every word or "quoted phrase"."""
    terms = [serialize_json(phrase or word)[1:-1].lower() for phrase, word in _TERM.findall(text)]
    if not terms:
        raise BadInput("the search text is empty; give one or more words")
    if limit is not None and limit < 1:
        raise BadInput(f"`limit` must be at least 1, not {limit}")
    terms.sort(key=len, reverse=True)
    candidates = find_search_candidates(db, terms, project)
    batch_size = limit or len(candidates) or 1

    def search_chunk(run_ids: tuple[str, ...]) -> list[list[Any]]:
        matches = find_search_matches(db, list(run_ids), terms)
        return [_build_row(match, terms[0]) for match in matches]

    rows: list[list[Any]] = []
    for batch in batched(candidates, batch_size, strict=False):
        chunks = batched(batch, ceil(batch_size / CONCURRENCY), strict=False)
        rows += (row for chunk_rows in map_concurrently(search_chunk, chunks) for row in chunk_rows)
        if limit and len(rows) >= limit:
            break
    return Table(COLUMNS, rows[:limit])


def _build_row(match: SearchMatch, term: str) -> list[Any]:
    excerpt = extract_excerpt(match.passage, re.escape(term)) or unescape_json(match.passage[:100])
    return [
        *(match.run, match.started, match.project, match.title),
        *(match.author, match.node, match.file, match.line, excerpt),
    ]
