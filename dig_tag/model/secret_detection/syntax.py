"""The rule type, and the pattern fragments and value readers that rules share.

Text is often JSON inside JSON, so a quote may follow any number of backslashes and a line may end
in a literal `\\n`. A secret never ends inside an escape sequence or includes a closing quote, so
JSON stays valid when the secret is replaced.
"""

import re
import string
from collections.abc import Callable, Iterable
from functools import cache
from typing import NamedTuple

type Offsets = tuple[int, int]

WINDOW_BYTES = 400  # How far from its trigger a rule looks for the start of a value.
SAMPLE_BYTES = 160  # How much of a value is read before it is known to be a secret.

# These fragments are valid in both RE2 and `re`.
COLOR = r"(?:\x1b|\\+(?:u001[bB]|x1[bB]|033|e))\[[0-9;]*[mK]"
BLANK = rf"(?:[ \t]|\\+t|{COLOR})"
QUOTE = r"""(?:\\*["'`])"""
NEWLINE = r"(?:[\r\n]|\\+[rn])"
VALUE_CHARACTER = r"""[^\s"'`\\\x1b]"""
BASE64_CHARACTER = r"[A-Za-z0-9+/=]"

# These are for `re` only. Possessive quantifiers prevent backtracking.
GAP = rf"{BLANK}*+"
# Indentation, a diff marker, a line number from a file viewer, or grep's `path:line:`.
LINE_PREFIX = (
    rf"{GAP}(?:[\w./-]{{1,120}}?[:-]\d++[:-]|\d++(?:→|\\+u2192|[:|-]| \||\t|\\+t| )"
    rf"|[\w./-]{{1,120}}\.\w{{2,4}}[:-](?= ))?{GAP}(?:[+>#-](?= ))?{GAP}"
)
NEXT_LINE = rf"{GAP}{NEWLINE}++{LINE_PREFIX}"

# `;`, `,` and `&` are part of a password unless another `name=` follows them.
_UNQUOTED_VALUE = (
    r"""(?:[^\s"'`\\\x1b;,&<]++|[;,&](?![\w .-]{1,30}[=:]|[\s"'\\&]|amp;|$)|<(?!/|br))*+"""
)
_OPENING_QUOTE = rf"(?:[bruNL@]?(\\*+)([\"'`])(?:\1\2\1\2)?)?(?:{COLOR})*+"
_ESCAPED_SEPARATOR = r"\\\\*+(?:[nrt]|u[0-9a-f]{4})|%[23][0-9A-F]"
_NAME_CHARACTERS = string.ascii_letters + string.digits + "_.-\0"  # NUL stands for a color code.
_AFTER_STRING = re.compile(r"[,:;)\]} ]|[+.][ $]|\+[A-Za-z_.]+(?:[+),]|$)")


class SecretRule(NamedTuple):
    """`extract(data, start)` returns the secrets near an offset at which `trigger` matches.

    `trigger` is an RE2 pattern. Prefer `*` to `{0,n}` in it: the triggers share one DFA, and
    counted repetitions that overlap multiply its states.
    """

    trigger: str
    extract: Callable[[bytes, int], Iterable[Offsets]]


class ValueToken(NamedTuple):
    """A value in the text, without its quotes. `text` is at most `SAMPLE_BYTES` long."""

    start: int
    text: str
    is_quoted: bool
    pattern: str

    def get_offsets(self, data: bytes) -> Offsets:
        """Return the offsets of the whole value, which may be longer than `text`."""
        if len(self.text) < SAMPLE_BYTES - 16:
            return self.start, self.start + len(self.text)
        return self.start, find_match_end(self.pattern, data, self.start, len(data))


@cache
def compile_pattern(pattern: str) -> re.Pattern[bytes]:
    """Compile on first use, since most processes never need most patterns."""
    return re.compile(pattern.encode())


def match_window(pattern: str, data: bytes, start: int) -> re.Match[bytes] | None:
    return compile_pattern(pattern).match(data, start, start + WINDOW_BYTES)


def find_match_end(pattern: str, data: bytes, start: int, limit: int) -> int:
    match = compile_pattern(pattern).match(data, start, limit)
    return match.end() if match else start


def get_text_before(data: bytes, end: int, length: int = 60) -> str:
    """Return the text before `end`, with color codes removed and escapes as single characters."""
    text = data[max(end - length, 0) : end]
    if b"[" in text:
        text = compile_pattern(COLOR).sub(b"\0", text)
    text = text.replace(b"\\u0026", b"&")
    return compile_pattern(_ESCAPED_SEPARATOR).sub(b"\n", text).decode("latin-1")


def get_name_prefix(before: str) -> str:
    """Return the identifier characters at the end of `before`."""
    return before[len(before.rstrip(_NAME_CHARACTERS)) :]


def read_value(data: bytes, start: int) -> ValueToken:
    """Read the quoted or unquoted value at `start`. Its `text` is empty if there is none."""
    opening = match_window(_OPENING_QUOTE, data, start)
    assert opening is not None  # The pattern matches the empty string.
    start, quote = opening.end(), opening[2]
    pattern = _build_quoted_pattern(quote.decode(), len(opening[1])) if quote else _UNQUOTED_VALUE
    text = data[start : find_match_end(pattern, data, start, start + SAMPLE_BYTES)].decode(
        "latin-1"
    )
    if not quote:
        text = _strip_enclosing_punctuation(text)
    elif _AFTER_STRING.match(text):
        text = ""  # The quote closed an earlier string.
    return ValueToken(start, text, bool(quote), pattern)


def _build_quoted_pattern(quote: str, backslash_count: int) -> str:
    # A `"` before JSON punctuation may close an enclosing string, whichever quote opened the value.
    inner_quote = r'"(?!\s*+[,:}\]]|\s*+$)'
    plain = rf"""[^\\"{quote}\r\n\x1b]++|\\++(?!u001[bB])[^rn"{quote}\r\n]"""
    if quote == '"':
        return rf"(?:{plain}|\\{{{min(backslash_count, 64) + 1},}}+{inner_quote})*+"
    return rf"(?:{plain}|\\*+{inner_quote})*+"


def _strip_enclosing_punctuation(text: str) -> str:
    """Remove a full stop and unbalanced closing brackets from the end of an unquoted value."""
    while text:
        opener = {")": "(", "]": "[", "}": "{"}.get(text[-1])
        if not (opener not in text if opener else text[-1] == "." and ".." not in text):
            break
        text = text[:-1]
    return text
