"""Secrets recognized by their own format: vendor prefixes, JWTs and private keys."""

import binascii
from collections.abc import Iterator

from dig_tag.model.secret_detection.classification import is_placeholder, is_random
from dig_tag.model.secret_detection.syntax import (
    BASE64_CHARACTER,
    COLOR,
    GAP,
    LINE_PREFIX,
    NEWLINE,
    QUOTE,
    SAMPLE_BYTES,
    Offsets,
    SecretRule,
    compile_pattern,
    find_match_end,
    get_text_before,
    match_window,
)

# Each prefix is followed by at least 16 letters, digits, `_` or `-`.
_VENDOR_PREFIXES = (
    # Model providers and tools for them.
    r"sk-(?:ant|proj|svcacct|admin|or|lf)-|(?:xai|pplx|tvly|nvapi|csk)-|(?:hf|gsk|r8|pcsk|jina)_",
    r"lsv2_(?:pt|sk)_|wandb_v1_|ABSK",
    # Source hosting, CI and package registries.
    r"gh[pousr]_|github_pat_|gl(?:pat|ptt|rt|dt|cbt|oas)-|ATATT|ATBB|ATCTT|CCIPAT_|bkua_|sq[apu]_",
    r"npm_|pypi-Ag|rubygems_|dckr_(?:pat|oat)_|AKCp|cmVmdGtu|pul-",
    # Cloud and infrastructure.
    r"AIza|ya29\.|GOCSPX-|1//0|do[opr]_v1_|hv[sbr]\.|dp\.(?:pt|ct|sa|st\.\w{1,12})\.|dapi|LTAI",
    r"tskey-|sbp_|nfp_|rnd_|fo1_|fm2_|HRKU-|pscale_(?:pw|tkn|oauth)_|AVNS_|npg_|ops_ey",
    # Monitoring, messaging, commerce and productivity.
    r"gl(?:sa|c)_|NR(?:AK|II)-|sntry[su]_|dt0c01\.|phx_|x(?:ox[abceprs]|app)-|SG\.|xkeysib-",
    r"whsec_|shp(?:at|ca|pa|ss)_|sq0(?:atp|csp)-|EAAA|lin_api_|ntn_|figd_|PMAK-|CFPAT-",
    r"pat-(?:na|eu)1-|AGE-SECRET-KEY-",
    # A convention that many vendors follow.
    r"[sr]k_(?:live|test|prod)_",
)
_VENDOR_PREFIX = "|".join(_VENDOR_PREFIXES)
_TOKEN_FORMATS = (
    rf"(?:{_VENDOR_PREFIX})[\w-]{{16}}",
    r"(?:sk[-_]|key-|secret_|re_\w{8}_)[A-Za-z0-9]{20}",
    r"(?:AKIA|ASIA)[A-Z0-9]{16}",
    r"SK[0-9a-f]{32}",
    r"eyJ[\w-]{8}",
)
# What must match at the trigger, for the formats whose trigger is only a part of them.
_TOKEN = (
    rf"(?:{_VENDOR_PREFIX}|sk[-_]|key-|secret_|re_|A[KS]IA|SK)(?P<body>[\w-]++(?:\.[\w-]{{16,}}+)*+"
    r"(?:[+/][\w+/-]{15,}+(?==))?={0,2}+(?:[0-9A-F]{8}\b)?)"
)
_JWT = r"eyJ[\w-]{8,2000}+\.(?:eyJ[\w-]{4,}+\.[\w-]*+|[\w-]*+(?:\.[\w-]{16,}+){3})"


def _starts_token(data: bytes, start: int) -> bool:
    return not get_text_before(data, start, 24)[-1:].isalnum() or data[start - 1] > 127


def _extract_vendor_token(data: bytes, start: int) -> Iterator[Offsets]:
    if not _starts_token(data, start):
        return
    if data.startswith(b"eyJ", start):
        if match := compile_pattern(_JWT).match(data, start, start + 40 * SAMPLE_BYTES):
            yield start, find_match_end(r"[\w-]*+", data, match.end(), len(data))
    elif match := compile_pattern(_TOKEN).match(data, start, start + SAMPLE_BYTES):
        body = match["body"].decode()
        is_generated = is_random(body) or (body.isalnum() and not body.islower())
        if is_generated and not is_placeholder(body):
            yield start, find_match_end(_TOKEN, data, start, len(data))


def _create_infix_rule(trigger: str, before: str, after: str) -> SecretRule:
    """The token is a match of `before` that ends at `trigger`, followed by a match of `after`."""

    def extract_token(data: bytes, start: int) -> Iterator[Offsets]:
        head = compile_pattern(f"(?:{before})$").search(data, max(start - 40, 0), start)
        tail = match_window(after, data, start)
        if head and tail and is_random(text := tail[0].decode()) and not is_placeholder(text):
            yield head.start(), tail.end()

    return SecretRule(trigger, extract_token)


_PEM_LABEL = r"[A-Z0-9 ]{0,24}PRIVATE KEY(?: BLOCK)?-----"
# What separates two lines of a key in a file, a file viewer, a diff or concatenated strings.
_STRING_JOIN = rf"{QUOTE}(?: \+)?(?:[\r\n]|\\+[rn])++{GAP}(?:\+ )?{QUOTE}"
_KEY_LINE_BREAK = (
    rf"(?:(?:{COLOR})*+{NEWLINE}++(?:{_STRING_JOIN})?{LINE_PREFIX}-?|{_STRING_JOIN}| )"
)
_KEY_LINE = rf"(?:{BASE64_CHARACTER}|\\++/|\\++u002[bB])"
_PEM_HEADER = r"(?:Proc-Type|DEK-Info|Version|Comment): [\w ,.-]++"
_PEM_BLOCK = (
    rf"-----BEGIN{_PEM_LABEL}(?:{_KEY_LINE_BREAK}{{1,2}}{_PEM_HEADER})*+"
    rf"{_KEY_LINE_BREAK}{{0,3}}{_KEY_LINE}{{8,}}+"
    rf"(?:{_KEY_LINE_BREAK}{_KEY_LINE}{{16,}}+)*+"
    rf"(?:(?:{_KEY_LINE_BREAK}{_KEY_LINE}++){{0,2}}{_KEY_LINE_BREAK}?-{{4,5}}END{_PEM_LABEL})?"
)
_PUTTY_BLOCK = rf"Private-Lines: \d++(?:{_KEY_LINE_BREAK}{_KEY_LINE}{{16,}}+)++"


def _extract_private_key(data: bytes, start: int) -> Iterator[Offsets]:
    if match := compile_pattern(f"{_PEM_BLOCK}|{_PUTTY_BLOCK}").match(data, start):
        yield match.span()


# Kubernetes and kubeconfig files hold keys, Docker logins and URLs in base64.
_ENCODED_PREFIXES = r"LS0tLS1CRUdJTi|eyJhdXRocyI6|cG9zdGdyZX|bXlzcWw6|bW9uZ29kY|cmVkaXM6|YW1xc"
_DECODED_SECRET = r'PRIVATE KEY|^\{"auths"|^[\w+]+://[^:/@]*:[^@]+@'


def _extract_encoded_secret(data: bytes, start: int) -> Iterator[Offsets]:
    pattern = r"[A-Za-z0-9+/]*+"
    length = find_match_end(pattern, data, start, start + SAMPLE_BYTES) - start
    decoded = binascii.a2b_base64(data[start : start + length - length % 4])
    if compile_pattern(_DECODED_SECRET).search(decoded) and _starts_token(data, start):
        yield start, find_match_end(f"{pattern}=*+", data, start, len(data))


RULES = (
    SecretRule("|".join(_TOKEN_FORMATS), _extract_vendor_token),
    SecretRule(rf"-----BEGIN{_PEM_LABEL}|Private-Lines: ", _extract_private_key),
    SecretRule(_ENCODED_PREFIXES, _extract_encoded_secret),
    _create_infix_rule(r":AA[\w-]{30}", r"\d{8,10}", r":[\w-]++"),  # Telegram.
    _create_infix_rule(r"\.atlasv1\.", r"[A-Za-z0-9]{14}", r"\.atlasv1\.[\w=-]++"),  # Terraform.
    _create_infix_rule(r"Q~[\w~.-]{30}", r"[\w~.-]{3}\d", r"Q~[\w~.-]++"),  # Microsoft Entra.
    _create_infix_rule(r"\.G[\w-]{5}\.[\w-]{27}", r"[MNO][\w-]{23,27}", r"[\w.-]++"),  # Discord.
    _create_infix_rule(r"-us\d\d?\b", r"[0-9a-f]{32}", r"-us\d++"),  # Mailchimp.
    _create_infix_rule(
        r"_(?:live|pat|sk)_[A-Za-z0-9]{24}",
        r"(?:(?<![A-Za-z\\])|(?<=\\[nrt]))(?!pk)[a-z]{2,12}",
        r"\w++",
    ),
)
