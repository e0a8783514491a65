"""Secrets that are near a credential's name without being assigned to it."""

import re
from collections.abc import Iterator

from dig_tag.model.secret_detection.classification import (
    CredentialKind,
    ValueSyntax,
    classify_name,
    has_harmless_suffix,
    is_secret,
)
from dig_tag.model.secret_detection.syntax import (
    LINE_PREFIX,
    NEWLINE,
    QUOTE,
    WINDOW_BYTES,
    Offsets,
    SecretRule,
    compile_pattern,
    get_name_prefix,
    get_text_before,
    match_window,
    read_value,
)

_KEYWORD = (
    r"(?:(?i:secret|passw(?:or)?d|token|api.?key|access.?key|oauth|credential|encrypt\b|fernet|hmac)"
    r'|session\\*", ?\\*"value)'
)
_FILLER = r"[A-Za-z_ ]*(?:\\[nrt]|[^\w,]|b)*"
_VALUE_OPENING = r"""(?:["'`=]|[:=-] )"""
_MIXED_CASE_RUN = r"[A-Za-z_+/-]*[0-9][\w+/-]{3}"
_NEARBY_VALUE = (
    rf"({_KEYWORD}[A-Za-z_ ]*+(?:\\[nrt]|[^\w,]|b){{0,60}}?)"
    rf"(?:=|[:=-] |(?={QUOTE}))(?={QUOTE}?[\w+/-]{{24}})"
)
_MAX_WORDS_BETWEEN = 4


def _extract_nearby_value(data: bytes, start: int) -> Iterator[Offsets]:
    """Find a long random value a few words after a name such as `api_keys` or `Fernet`."""
    if not (match := match_window(_NEARBY_VALUE, data, start)):
        return
    words = re.findall(r"[\w.-]*\w", get_text_before(data, match.end(1), len(match[1])))
    words[0] = get_name_prefix(get_text_before(data, start)) + words[0]
    if len(words) > _MAX_WORDS_BETWEEN + 1 or any(map(has_harmless_suffix, words)):
        return
    value = read_value(data, match.end())
    while is_secret(value.text, CredentialKind.AMBIGUOUS, ValueSyntax.ADJACENT):
        yield (offsets := value.get_offsets(data))
        if not (item := match_window(_NEXT_YAML_ITEM, data, offsets[1])):
            return
        value = read_value(data, item.end())


_NEXT_YAML_ITEM = rf"{QUOTE}?{NEWLINE}++{LINE_PREFIX}(?<=- )"
_NESTED_ENTRY = (
    rf"(?i:oauth|tokens|api.?keys|secrets){QUOTE}?: ?\{{(?:\s|\\+n)*{QUOTE}[\w.-]+{QUOTE}: ?"
)


def _extract_nested_value(data: bytes, start: int) -> Iterator[Offsets]:
    """Find the first value of a mapping such as `"oauth": {"github.com": ...}`."""
    match = match_window(_NESTED_ENTRY, data, start)
    if match and not has_harmless_suffix(match[0].decode()):
        value = read_value(data, match.end())
        if is_secret(value.text, CredentialKind.TOKEN, ValueSyntax.ADJACENT):
            yield value.get_offsets(data)


_COLUMN_NAME = r"(?i:password|passwd|secret|secret access key|token|api_key)"
_DELIMITER = r"(?:[|,\t]|\\+t)"
_LINE = r"(?:[^\r\n\\\"]++|\\++t)*+"
_MAX_ROWS_WITHOUT_SECRET = 3


def _extract_column_values(data: bytes, start: int) -> Iterator[Offsets]:
    """Find the values under a header such as `password` in an SQL result, a table or a CSV file."""
    line_start = max(start - WINDOW_BYTES // 2, 0)
    for boundary in compile_pattern(rf'{NEWLINE}|"').finditer(data, line_start, start):
        line_start = boundary.end()
    header = match_window(rf"({_DELIMITER}) *+({_COLUMN_NAME}){_LINE}", data, start)
    if not header or not (kind := classify_name(header[2].decode())):
        return
    delimiter, position = header[1], header.end()
    column_index = data.count(delimiter, line_start, start) + 1
    delimiter_count = data.count(delimiter, line_start, position)
    rows_without_secret = 0
    while rows_without_secret < _MAX_ROWS_WITHOUT_SECRET and (
        row := match_window(rf"{NEWLINE}++({_LINE})", data, position)
    ):
        cells, position = row[1].split(delimiter), row.end()
        rows_without_secret += 1
        if len(cells) == delimiter_count + 1:
            cell = cells[column_index]
            if is_secret(cell.strip().decode("latin-1"), kind, ValueSyntax.ADJACENT):
                cell_end = row.start(1) + len(delimiter.join(cells[: column_index + 1]).rstrip())
                yield cell_end - len(cell.strip()), cell_end
                rows_without_secret = 0


RULES = (
    SecretRule(rf"{_KEYWORD}{_FILLER}{_VALUE_OPENING}{_MIXED_CASE_RUN}", _extract_nearby_value),
    SecretRule(_NESTED_ENTRY + QUOTE, _extract_nested_value),
    SecretRule(
        rf"(?:\| *{_COLUMN_NAME} *(?:\||{NEWLINE})"
        rf"|{_DELIMITER}{_COLUMN_NAME}(?:{_DELIMITER}\w|{NEWLINE}))",
        _extract_column_values,
    ),
)
