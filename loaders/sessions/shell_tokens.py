"""Parses a command line with tree-sitter-bash, and flattens the tree into tokens.

The tree delimits words, quotes, comments, substitutions and `case` patterns. Its grouping of
commands is discarded, because it differs from bash: `a && b 2>&1 | c` is parsed as
`(a && b) 2>&1 | c`, and the lines after `a | b | c` can become arguments of `c`.

The parser reads a masked copy of the command line with the same byte offsets, and token text is
taken from the original.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Literal

lazy import tree_sitter_bash
lazy from tree_sitter import Language, Node, Parser

from dig_tag.loaders.sessions.here_documents import HereDocument, find_here_documents

type TokenKind = Literal["word", "operator", "redirect", "header"]

_MAX_SUBSTITUTION_DEPTH = 8
_MAX_PARSE_ATTEMPTS = 3
_MAX_UNMASKED_PIPES = 200
_MAX_UNMASKED_BACKTICKS = 200
_MAX_MERGED_WORD_BYTES = 1024
_READ_CHUNK_BYTES = 256
_MAX_READS_PER_CHUNK = 64

# The grammar's scanner passes code points to `isdigit`, which is undefined outside ASCII.
_TO_ASCII = bytes.maketrans(b"\r\0" + bytes(range(128, 256)), b" " + b"x" * 129)
_HERE_OPERATOR = re.compile(rb"<<[<-]?")
_SUBSTITUTION_START = re.compile(rb"[$<>]\(|`")
_SUBSTITUTION_TYPES = frozenset({"command_substitution", "process_substitution"})
_WORD_TYPES = _SUBSTITUTION_TYPES | {
    *("word", "number", "string", "raw_string", "ansi_c_string", "concatenation", "command_name"),
    *("simple_expansion", "expansion", "arithmetic_expansion", "variable_assignment"),
}
# `[[ ... ]]` and `(( ... ))` are read as one word, because `>` in them is not a redirect.
_CONDITION_TYPES = frozenset({"test_command", "compound_statement"})
# These start with text that is not a command. A "header" token with the node type replaces it.
_HEADER_TYPES = frozenset({"case_item", "c_style_for_statement", "function_definition"})
_OPERATOR_TYPES = frozenset({"&&", "||", "|", "|&", "&", ";", "(", ")"})
_CASE_TERMINATOR_TYPES = frozenset({";;", ";&", ";;&"})
_REDIRECT_TYPES = frozenset({"<", ">", ">>", ">|", "&>", "&>>", "<&", ">&", "<&-", ">&-"})


@dataclass(slots=True)
class ShellToken:
    kind: TokenKind
    text: str  # As written, with quotes. A redirect includes its file descriptor.
    substitutions: Sequence[list[ShellToken]] = ()  # Each `$(...)` or `<(...)` in a word.
    here_document: str | None = None


def tokenize_command_line(command_line: str) -> list[ShellToken]:
    """Return the tokens in source order. After a syntax error, return those that are recognised."""
    source = command_line.encode(errors="replace")
    quoted_offsets: set[int] = set()
    for _ in range(_MAX_PARSE_ATTEMPTS):
        documents = find_here_documents(source, quoted_offsets)
        masked_source = _mask_source(source, documents)
        tokenizer = _ShellTokenizer(source, masked_source, documents)
        tokens = tokenizer.read_tokens(_parse_source(masked_source).children, depth=0)
        # A `<<` that was not a redirect is quoted text, so its "body" must be parsed after all.
        offsets = [offset for offset, unread in documents.items() if unread.end is not None]
        if not offsets:
            break
        quoted_offsets.add(offsets[0])
    return tokens


def _mask_source(source: bytes, documents: dict[int, HereDocument]) -> bytes:
    masked_source = source.translate(_TO_ASCII)
    if b"<<" in source:
        buffer = bytearray(_HERE_OPERATOR.sub(lambda m: b"<".ljust(len(m[0])), masked_source))
        for body_start, _, end in documents.values():
            if end is not None:
                buffer[body_start:end] = b" " * (end - body_start)
        masked_source = bytes(buffer)
    if masked_source.count(b"|") > _MAX_UNMASKED_PIPES:
        # Error recovery in a pipeline takes quadratic time. In a list it does not.
        masked_source = masked_source.replace(b"|", b"&")
    if masked_source.count(b"`") > _MAX_UNMASKED_BACKTICKS:
        # Each backtick can open or close a substitution, and trying both takes quadratic time.
        masked_source = masked_source.replace(b"`", b"x")
    return masked_source


@cache
def _load_bash_language() -> Language:
    return Language(tree_sitter_bash.language())


def _parse_source(source: bytes) -> Node:
    parser = Parser(_load_bash_language())  # A parser cannot be shared between threads.
    if len(source) <= 4 * _READ_CHUNK_BYTES:
        return parser.parse(source).root_node
    remaining_reads = _MAX_READS_PER_CHUNK * (len(source) // _READ_CHUNK_BYTES)

    def read_chunk(offset: int, _position: object) -> bytes:
        # Some invalid input makes the lexer scan to the end at every token. End the input then.
        nonlocal remaining_reads
        remaining_reads -= 1
        return source[offset : offset + _READ_CHUNK_BYTES] if remaining_reads > 0 else b""

    return parser.parse(read_chunk).root_node


class _ShellTokenizer:
    def __init__(
        self, source: bytes, masked_source: bytes, documents: dict[int, HereDocument]
    ) -> None:
        self._source, self._masked_source = source, masked_source
        self._unread_documents = documents
        self._input_end = len(source)

    def read_tokens(self, nodes: list[Node], depth: int) -> list[ShellToken]:
        """Flatten `nodes`, without recursion: a list of N commands is a tree of depth N."""
        tokens: list[ShellToken] = []
        stack = nodes[::-1]
        previous_end = merge_limit = nodes[0].start_byte if nodes else 0
        descriptor = ""
        while stack:
            node = stack.pop()
            node_type = node.type
            if node_type not in _WORD_TYPES and (children := node.children):
                if node_type in _HEADER_TYPES:
                    tokens.append(ShellToken("header", node_type))
                    children = _skip_header(node, children)
                if node_type not in _CONDITION_TYPES or children[0].type not in ("[[", "(("):
                    stack += reversed(children)
                    continue
            start, end = node.byte_range
            if start >= self._input_end:
                break
            if start == end or node_type == "comment":
                continue
            while start < end and self._masked_source[start] in b"\n ":
                start += 1  # The grammar includes the line break in a word such as `\ls`.
            gap = self._masked_source[previous_end:start]
            if gap != b" " and b"\n" in gap and _has_line_break(gap):
                tokens.append(ShellToken("operator", "\n"))
            previous_end = end
            if node_type in _OPERATOR_TYPES:
                tokens.append(ShellToken("operator", self._get_text(start, end)))
            elif node_type in _CASE_TERMINATOR_TYPES:
                tokens.append(ShellToken("operator", ";"))
            elif node_type == "file_descriptor":
                descriptor = self._get_text(start, end)
            elif node_type in _REDIRECT_TYPES:
                text = descriptor + self._get_text(start, end)
                tokens.append(ShellToken("redirect", text, (), self._read_here_document(start)))
                descriptor = ""
            else:
                # Error recovery leaves the parts of a word as adjacent nodes.
                if not gap and tokens and tokens[-1].kind == "word" and start < merge_limit:
                    token = tokens[-1]
                    token.text += self._get_text(start, end)
                else:
                    token = ShellToken("word", self._get_text(start, end))
                    merge_limit = start + _MAX_MERGED_WORD_BYTES
                    tokens.append(token)
                if node_type != "word" and _SUBSTITUTION_START.search(self._source, start, end):
                    token.substitutions = [*token.substitutions, *self._read_nested(node, depth)]
        return tokens

    def _read_nested(self, word: Node, depth: int) -> list[list[ShellToken]]:
        """Return the tokens of each outermost substitution in `word`."""
        substitutions = []
        stack = [word] if depth < _MAX_SUBSTITUTION_DEPTH else []
        while stack:
            node = stack.pop()
            if node.type in _SUBSTITUTION_TYPES:
                substitutions.append(self.read_tokens(node.children[1:-1], depth + 1))
            else:
                stack += reversed(node.children)
        return substitutions

    def _read_here_document(self, offset: int) -> str | None:
        document = self._unread_documents.pop(offset, None)
        if document is None:
            return None
        if document.end is None:  # As in bash, the body extends to the end of the input.
            self._input_end = min(self._input_end, document.body_start)
            self._unread_documents.clear()
        return self._get_text(document.body_start, document.body_end).removesuffix("\n")

    def _get_text(self, start: int, end: int) -> str:
        return self._source[start:end].decode(errors="replace")


def _skip_header(node: Node, children: list[Node]) -> list[Node]:
    if node.type == "case_item":
        pattern_end = next((i for i, child in enumerate(children) if child.type == ")"), -1)
        return children[pattern_end + 1 :]
    body = node.child_by_field_name("body")
    return children[children.index(body) :] if body else []


def _has_line_break(gap: bytes) -> bool:
    """Whether the text between two tokens has a line break that is not a continuation."""
    return b"#" in gap or any(not line.rstrip().endswith(b"\\") for line in gap.split(b"\n")[:-1])
