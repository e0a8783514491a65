"""Secrets recognized by the name that they are assigned to, in any language or file format."""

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
    BLANK,
    COLOR,
    GAP,
    NEWLINE,
    NEXT_LINE,
    QUOTE,
    VALUE_CHARACTER,
    Offsets,
    SecretRule,
    ValueToken,
    get_name_prefix,
    get_text_before,
    match_window,
    read_value,
)

# A bare `PASS:` is a test result, so upper-case `PASS` needs a prefix or `=`.
_PASSWORD_KEYWORD = (
    r"(?:(?i:pass(?:word|wd|phrase|code)|pwd|psw|psk|mnemonic|masterauth|[_.-]pw|(?:root|bind)pw"
    r"|[_.-]pass|secret)|[Pp]ass|[BGH]PASS|Pw)"
)
_TOKEN_KEYWORD = r"(?i:token|key|credential|cred|auth|authorization|salt|pepper|[_.-]pat|jwt)"
_NAME_SUFFIX = r"[sS]?(?:[_A-Z0-9-][\w-]*)?"
_NAME_END = rf"(?:{COLOR})*(?:{QUOTE}[\])]?|'s)?(?:\*\*)?"
_TYPE = r"(?:&(?:'static )?|As )?(?i:str|string|secretstr|bytes|optional\[str\]|str \| none)\??"
_OPERATOR = r"(?:[:=]|[:?+=]=|===|=>|:-|<-|\|\|=?|\?\?=?|\?:)"
_STRING_WRAPPER = r"(?:\[\]byte|(?i:secret\w*|some|string(?:::from)?))\("
_VALUE_START = rf"(?:{BLANK}|\*\*)*(?:{_STRING_WRAPPER}|\[+)?{BLANK}*[bruNL@]?"
# As in `password is X`, `password for root@db: X` and `Unseal Key 1: X`.
_PROSE_SEPARATOR = (
    r"(?:(?:is (?:\w+ )?)?(?:for|of) (?:[\w'@.-]+ ){0,2}[\w'@.-]+(?::| is)"
    r"|is now|is set to|is|was|to|will be|\d{1,2}:|\([\w ]+\):)"
)
_VALUE_LABEL = r"(?i:value|default|ParameterValue|content)"

# Most values in source code are identifiers. Excluding them in the trigger saves most of the
# Python calls: a candidate needs a digit, a symbol or irregular case, and some length.
_PLAIN = r"""[^\s"'`\\\x1b:=,(>\[\]{}]"""
_IRREGULAR = r"(?:[0-9][A-Za-z]|[A-Za-z_.-][0-9]|[!@#%^+]|[a-z][A-Z]{2}|[A-Z]{2}[a-z])"
_IRREGULAR_VALUE = rf"""(?:{_PLAIN}{{4,}}{_IRREGULAR}|{_PLAIN}*{_IRREGULAR}[^\s"'`\\,]{{5}})"""
_PASSWORD_VALUE = rf"""(?:{_IRREGULAR_VALUE}|\d{{6}}|[a-z-]{{6,}}[\s"\\;&]|{_PLAIN}+=)"""
_QUOTED_PASSWORD = r"""(?:\\*["'])[^\s"'`\\,:}\]][^\r\n]{3}"""


def _build_trigger(keyword: str, value: str, quoted_value: str) -> str:
    """Match `keyword`, a separator and a value. The whole name is classified later, in Python."""
    any_value = rf"(?:{quoted_value}|{QUOTE}*(?:{COLOR})*{value})"
    after_name = (
        rf"(?: ?:? ?{_TYPE}|\[\d*\])?{BLANK}*{_OPERATOR}{_VALUE_START}{any_value}",
        rf"(?:{BLANK}*(?:,| or)|\(){BLANK}*(?:default=)?[bN]?{quoted_value}",
        rf">(?:<!\[CDATA\[)?(?:{value}|[A-Za-z]{{4,}}[<\]])",
        rf"{BLANK}+(?:{_PROSE_SEPARATOR}:? |(?:\||│){BLANK}+)?"
        rf"(?:N?{quoted_value}|`?{_IRREGULAR_VALUE})",
        rf":{BLANK}*(?:[|>]-?{NEWLINE}|{NEWLINE}+{BLANK}*{_IRREGULAR_VALUE})",
        rf"{BLANK}*{_OPERATOR}{BLANK}*[\[(]{NEWLINE}",
        rf"=\{{{_IRREGULAR_VALUE}",
        rf"{BLANK}*[:=]{BLANK}*\{{(?:\s|\\+n)*{QUOTE}(?:sensitive|value){QUOTE}",
        r'":\[+"',  # Any item of a JSON list may be the secret.
    )
    return rf"{keyword}{_NAME_SUFFIX}{_NAME_END}(?:{'|'.join(after_name)})"


_NAME_REST = r"[\w.-][\w-]{0,40}+"
_SEPARATOR = (
    rf"(?:{COLOR})*+(?:'s(?= )|(?P<name_quote>{QUOTE})[\])]?)?(?:\*\*)?(?:"
    rf":{GAP}(?P<block>[|>]-?)?(?P<next_line>{NEXT_LINE})"
    rf"|(?: ?:? ?{_TYPE}|\[\d*\])?(?P<padding>{GAP})"
    rf"(?P<operator>===|[:?+=]=|=>|:-|<-|\|\|=?|\?\?=?|\?:|[:=])(?:\*\* )?(?P<padding_after>{GAP})"
    rf"(?:(?P<list>\[++)(?:{NEXT_LINE})?{GAP}(?={QUOTE})|\({NEXT_LINE}(?={QUOTE})"
    # ODBC quotes a password with braces.
    rf"|(?<=(?i:pwd=))\{{(?=[^\s{{}}]++\}})(?![a-z_.]++\}})(?![A-Z_]++\}})(?![\w.]++[\[(.])"
    rf"|\{{[^{{}}]*?{QUOTE}value{QUOTE}{GAP}[:=]{GAP}(?={QUOTE})"
    rf"|{_STRING_WRAPPER}(?={QUOTE}))?"
    rf"|(?P<argument>\(|{GAP}(?:,|or)){GAP}(?:default=)?(?=[bN]?{QUOTE})"
    rf"|(?P<element>>)(?:<!\[CDATA\[)?"
    rf"|{BLANK}++(?P<prose>{_PROSE_SEPARATOR}:? |(?:\||│){BLANK}++)?)"
)
_QUALIFIER = re.compile(r"\b[A-Za-z]+ $")
_NEXT_ITEM = rf"{QUOTE}{GAP},(?:{NEXT_LINE})?{GAP}(?={QUOTE})"
_LINE_END = rf"{GAP}(?:{NEWLINE}|\\*+\"|$|#)"
# Keywords after which `NAME value` is an assignment.
_DIRECTIVE = re.compile(
    r"(?:\b(?:ENV|ARG|setenv|setx|define|set(?: -\w+)?|(?i:with))|login \S+) +$"
)


def _extract_assigned_values(data: bytes, keyword_start: int) -> Iterator[Offsets]:
    rest = match_window(_NAME_REST, data, keyword_start)
    if not rest:
        return
    before = get_text_before(data, keyword_start)
    prefix = get_name_prefix(before)
    name = prefix.replace("\0", "") + rest[0].decode()
    if name.lower() == "key" and (qualifier := _QUALIFIER.search(before.removesuffix(prefix))):
        name = qualifier[0] + name  # As in `API key: X`.
    kind = classify_name(name)
    if not kind or not (separator := match_window(_SEPARATOR, data, rest.end())):
        return
    before = before.removesuffix(prefix)
    value = read_value(data, separator.end())
    syntax = _infer_syntax(data, name, before, separator, value)
    if syntax is None:
        return
    if separator["next_line"] and not separator["block"]:
        kind = CredentialKind.AMBIGUOUS
    if is_secret(value.text, kind, syntax, name):
        yield value.get_offsets(data)
    while separator["list"] and (
        comma := match_window(_NEXT_ITEM, data, value.get_offsets(data)[1])
    ):
        value = read_value(data, comma.end())
        if is_secret(value.text, kind, syntax, name):
            yield value.get_offsets(data)


def _infer_syntax(
    data: bytes, name: str, before: str, separator: re.Match[bytes], value: ValueToken
) -> ValueSyntax | None:
    """Return how `value` is attached to `name`, or None if it is not the value of `name`."""
    operator, is_option = separator["operator"], name.startswith("-")
    if not value.is_quoted:
        if (separator["name_quote"] or b"").endswith(b'"') and b":" in separator[0]:
            return None  # A JSON number or keyword: a placeholder there would be invalid JSON.
        if operator in (b"==", b"===", b"||", b"??", b"?:") or value.text.endswith(":"):
            return None
        if before.endswith(":") and separator[0] == b":":
            return None  # A segment of an identifier such as an ARN.
    if separator["element"] or separator["block"]:
        return None if before.endswith("</") else ValueSyntax.LITERAL
    if name in ("pass", "Pass") and (not value.is_quoted or data[value.start - 1] == ord("`")):
        return ValueSyntax.ADJACENT  # Usually the English word.
    if separator["argument"]:
        is_setter = separator["argument"] == b"(" and re.search(r"set|with|^\.pass", name)
        is_default = before.rstrip("\\\"' ").endswith("(") and name.isupper()
        is_literal = is_setter or is_default or is_option
        return ValueSyntax.LITERAL if is_literal else ValueSyntax.ADJACENT
    if not operator:
        is_directive = name in ("requirepass", "masterauth") or bool(_DIRECTIVE.search(before))
        is_directive = is_directive or (value.is_quoted and name == "PASSWORD")
        is_literal = not separator["prose"] and (is_directive or (is_option and value.is_quoted))
        return ValueSyntax.LITERAL if is_literal else ValueSyntax.ADJACENT
    if value.is_quoted:
        return ValueSyntax.LITERAL
    is_compact = operator in (b"=", b":-") and not separator["padding"] + separator["padding_after"]
    if is_compact and (name.isupper() or is_option or before.endswith((";", "?", "&"))):
        return ValueSyntax.LITERAL if "(" not in value.text[-1:] else ValueSyntax.EXPRESSION
    # `password: swordfish` on its own line is configuration; `password: SecretStr` is a type.
    is_plain_word = value.text.islower() and value.text.replace("-", "").isalpha()
    is_own_line = before.rstrip(" \t+-")[-1:] in ("", "\n", '"', "\x92")
    is_setting = (is_compact or operator == b":") and is_own_line and is_plain_word
    end = value.start + len(value.text)
    if is_setting and len(value.text) > 5 and match_window(_LINE_END, data, end):
        return ValueSyntax.LITERAL
    return ValueSyntax.EXPRESSION


# The name and the value are separate entries, as in Kubernetes, Terraform, .NET and plist files.
_NAME_LABEL = rf"(?:(?i:name|key){QUOTE}?(?: ?[:=] ?|>)|variable |output ){QUOTE}?"
_LABELED_NAME = rf"{_NAME_LABEL}(?P<name>[\w./:-]++)"
_LABELED_VALUE = (
    rf"(?:</\w+>(?:{NEXT_LINE})?{GAP}<(?:string|value)>"
    rf"|{QUOTE}?(?: \{{)?(?:(?!\b(?i:name|key){QUOTE}?[:=])[^{{}}<>])*?"
    rf"(?:\b|(?<=\\[nt])){_VALUE_LABEL}{QUOTE}?{GAP}[:=]{GAP})"
)


def _extract_labeled_value(data: bytes, start: int) -> Iterator[Offsets]:
    match = match_window(_LABELED_NAME + _LABELED_VALUE, data, start)
    if match and (kind := classify_name(name := match["name"].decode())):
        value = read_value(data, match.end())
        is_json_number = not value.is_quoted and match[0].rstrip(b": ").endswith(b'"')
        if not is_json_number and is_secret(value.text, kind, ValueSyntax.LITERAL, name):
            yield value.get_offsets(data)


def _extract_environment_value(data: bytes, start: int) -> Iterator[Offsets]:
    """A long mixed-case random value is a secret even if its variable has an unknown name."""
    name = get_name_prefix(get_text_before(data, start + 2))
    value = read_value(data, start + 3)
    is_mixed_case = not (value.text.islower() or value.text.isupper())
    is_candidate = name.isupper() and not has_harmless_suffix(name)
    if is_candidate and (is_mixed_case or name.endswith(("_LOGIN", "_DSN", "_SIGNATURE"))):
        is_generated = is_secret(value.text, CredentialKind.AMBIGUOUS, ValueSyntax.LITERAL, name)
        if is_generated and value.text.isalnum():
            yield value.get_offsets(data)


RULES = (
    SecretRule(rf"[A-Z]{{2}}={QUOTE}?[A-Za-z0-9]{{32}}", _extract_environment_value),
    SecretRule(
        _build_trigger(_PASSWORD_KEYWORD, _PASSWORD_VALUE, _QUOTED_PASSWORD),
        _extract_assigned_values,
    ),
    SecretRule(
        _build_trigger(_TOKEN_KEYWORD, _IRREGULAR_VALUE, QUOTE + _IRREGULAR_VALUE),
        _extract_assigned_values,
    ),
    # In an environment variable, any value counts.
    SecretRule(
        rf"(?:PASS(?:WORD|WD|PHRASE)?|_PWD|Pwd|Password|SECRET(?:_KEY)?)={QUOTE}?{VALUE_CHARACTER}{{4}}"
        r"|(?:requirepass|masterauth|_PASSWORD) \w",
        _extract_assigned_values,
    ),
    SecretRule(
        rf"{_NAME_LABEL}[\w./-]*(?::[\w./-]*)?(?:{_PASSWORD_KEYWORD}|{_TOKEN_KEYWORD})"
        r"""(?:[sS_A-Z0-9-][\w-]*)?[\s"'\\<,\x1b]""",
        _extract_labeled_value,
    ),
)
