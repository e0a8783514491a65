"""Locates here-documents, so that their bodies can be hidden from the parser.

tree-sitter-bash 0.25 cannot be given them. It ends a body at any line that starts with the
delimiter, rejects `<<EOF 2>&1 | tail` and `<<EOF; ls`, and takes quadratic time on long lines.
"""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Container
from typing import NamedTuple

_OPERATOR = re.compile(rb"""(?<!<)<<(-?)[ \t]*(?:'([^'\n]+)'|"([^"\n]+)"|\\?([\w.-]+))""")


class HereDocument(NamedTuple):
    """Byte offsets in the command line."""

    body_start: int
    body_end: int
    end: int | None  # The end of the delimiter line, or None if there is no such line.


def find_here_documents(source: bytes, ignored_offsets: Container[int]) -> dict[int, HereDocument]:
    """Return the candidates by the offset of their `<<`, which may still be quoted text."""
    documents: dict[int, HereDocument] = {}
    if b"<<" not in source:
        return documents
    line_offsets = _index_lines(source)
    line_start = 0
    while match := _OPERATOR.search(source, line_start):
        line_end = body_start = _find_next_line(source, match.end(), follow_continuations=True)
        for operator in _OPERATOR.finditer(source, match.start(), line_end):
            if operator.start() in ignored_offsets:
                continue
            offsets = line_offsets[operator[2] or operator[3] or operator[4], bool(operator[1])]
            index = bisect_left(offsets, body_start)
            if index == len(offsets):
                documents[operator.start()] = HereDocument(body_start, len(source), None)
            else:
                end = _find_next_line(source, offsets[index], follow_continuations=False)
                documents[operator.start()] = HereDocument(body_start, offsets[index], end)
                body_start = end
        line_start = body_start
    return documents


def _index_lines(source: bytes) -> dict[tuple[bytes, bool], list[int]]:
    """Return line offsets by text, and by whether leading tabs are stripped, as for `<<-`."""
    line_offsets = defaultdict(list)
    offset = 0
    for line in source.split(b"\n"):
        text = line.rstrip(b"\r")
        line_offsets[text, False].append(offset)
        line_offsets[text.lstrip(b"\t"), True].append(offset)
        offset += len(line) + 1
    return line_offsets


def _find_next_line(source: bytes, offset: int, follow_continuations: bool) -> int:
    while (offset := source.find(b"\n", offset) + 1) and follow_continuations:
        if not source.endswith(b"\\\n", 0, offset):
            break
    return offset or len(source)
