"""Secrets recognized by their position in a URL, header, command line, statement or file."""

from collections.abc import Iterator

from dig_tag.model.secret_detection.classification import (
    CredentialKind,
    ValueSyntax,
    classify_name,
    is_placeholder,
    is_random,
    is_secret,
)
from dig_tag.model.secret_detection.syntax import (
    BLANK,
    GAP,
    NEWLINE,
    QUOTE,
    VALUE_CHARACTER,
    WINDOW_BYTES,
    Offsets,
    SecretRule,
    compile_pattern,
    get_text_before,
    match_window,
    read_value,
)

_PASSWORD, _TOKEN = CredentialKind.PASSWORD, CredentialKind.TOKEN


def _create_rule(
    trigger: str,
    pattern: str,
    kind: CredentialKind = _PASSWORD,
    syntax: ValueSyntax = ValueSyntax.LITERAL,
) -> SecretRule:
    """The candidate is the group `secret` of `pattern`, or else the value that follows it."""

    def extract_secret(data: bytes, start: int) -> Iterator[Offsets]:
        if not (match := match_window(pattern, data, start)):
            return
        if match.re.groups:
            if is_secret(match["secret"].decode("latin-1"), kind, syntax):
                yield match.span("secret")
        elif is_secret((value := read_value(data, match.end())).text, kind, syntax):
            yield value.get_offsets(data)

    return SecretRule(trigger, extract_secret)


def _create_suffix_rule(trigger: str, pattern: str) -> SecretRule:
    """The password is the group `secret` of `pattern`, which ends where `trigger` starts."""

    def extract_secret(data: bytes, start: int) -> Iterator[Offsets]:
        match = compile_pattern(f"{pattern}$").search(data, max(start - 160, 0), start)
        if match and is_secret(match["secret"].decode("latin-1"), _PASSWORD, ValueSyntax.LITERAL):
            yield match.span("secret")

    return SecretRule(trigger, extract_secret)


# The rest of one shell command, including continuation lines. The atomic group prevents
# exponential backtracking.
_ARGUMENTS = rf"(?>[^\s|;&\"\\]++|\\\n|\\{{3,}}+n|(?!{NEWLINE}|&&|\",\")[^|;]){{0,64}}?"


def _create_option_rule(programs: str, option: str) -> SecretRule:
    """A short `option` is a password only for certain `programs`."""
    return _create_rule(
        rf"(?:{programs}) (?:[\w./:@=-]+ ){{0,2}}(?:-|\\)", rf"(?:{programs}){_ARGUMENTS} {option}"
    )


_COOKIE_PAIR = r"""([\w.%-]++)=([^\s;,"'`\\\x1b]++)"""


def _extract_cookie_values(data: bytes, start: int) -> Iterator[Offsets]:
    header = match_window(rf"(?i:cookies?| -b ){QUOTE}?\]?{GAP}[:=,]?{GAP}\[?{QUOTE}?", data, start)
    position = header.end() if header else len(data)
    pair_pattern = compile_pattern(rf"{_COOKIE_PAIR}(?:; ?)?")
    for _ in range(64):  # Browsers send fewer cookies; the limit keeps the scan linear.
        if not (pair := pair_pattern.match(data, position, position + 10 * WINDOW_BYTES)):
            return
        name, value = pair[1].decode().lower(), pair[2][:100].decode("latin-1")
        is_session = any(word in name for word in ("sess", "sid", "auth", "token", "remember"))
        is_analytics = name.startswith(("_g", "_fb")) or name in ("path", "domain", "expires")
        is_long = len(value) >= (8 if is_session else 20) and not is_analytics
        is_generated = is_random(value) or (is_session and any(map(str.isdigit, value)))
        if is_long and is_generated and not is_placeholder(value) and value[0] not in "${<[":
            yield pair.span(2)
        position = pair.end()


def _extract_stored_secret(data: bytes, start: int) -> Iterator[Offsets]:
    """Handle commands such as `gh secret set NAME --body VALUE`."""
    pattern = rf"{_ARGUMENTS} (?:--(?:body|value|secret-string)|-b)[ =]"
    if match := match_window(pattern, data, start):
        value = read_value(data, match.end())
        names = compile_pattern(r"[\w/-]+").findall(match[0])
        is_credential = any(classify_name(name.decode()) for name in names)
        if is_credential and is_secret(value.text, _PASSWORD, ValueSyntax.LITERAL):
            yield value.get_offsets(data)


def _extract_inserted_values(data: bytes, start: int) -> Iterator[Offsets]:
    """Match the columns of an SQL `INSERT` statement with the values of its first row."""
    columns = get_text_before(data, start, WINDOW_BYTES).rpartition("(")[2].split(",")
    position = data.index(b"(", start) + 1
    for column in columns:
        item = match_window(r" *+((?:'[^']*+'|\([^()]*+\)|[^,'()])*+)[,)]", data, position)
        if not item:
            return
        if item[1].startswith(b"'") and (kind := classify_name(column)):
            value = read_value(data, item.start(1))
            if is_secret(value.text, kind, ValueSyntax.LITERAL):
                yield value.get_offsets(data)
        position = item.end()


_SLASHES = r":\\*/\\*/"
_URL_USER = r"""[^\s:/"'`\\?#]*"""
_STRING = rf"""{QUOTE}[^"'`\\\n]*+{QUOTE}"""
_ARGUMENT = rf"(?:{_STRING}|[\w.]++),{GAP}"
_SCHEME = r"(?i:bearer|basic|token|bot|apikey|api-key|key|ssws|oauth|negotiate|ntlm|splunk)"
_AUTHORIZATION = rf"(?i:authorization){QUOTE}?\]?{BLANK}*(?:=>|[:=,])?{BLANK}*\[?{QUOTE}?"
_LOGIN_CALL = (
    r"(?:(?i:auth) ?= ?|Auth|basic_auth|[aA]uth\.basic|AuthTokens\.basic|\.login|Credentials?"
    r"|Authentication|UserPassword|\.authenticate)\("
)
_URL_PARAMETER = (
    r"(?:[?&;]|u0026)(?:(?i:(?:x-amz-|x-goog-|oauth_)?signature)|sig|code|key|hmac|appid)="
)
_POSTGRES_ENTRY = r":(?:[56]43\d|\d?543\d|25060|\*):[\w*-]+:[\w*.@-]+:"
_COOKIE_JAR_ENTRY = rf"(?:TRUE|FALSE){BLANK}\d+{BLANK}[\w.-]+{BLANK}"
_USER_OPTION = rf" (?:-[a-zA-Z]{{0,3}}[uU]|--(?:proxy-)?user|--auth|-a)[ =]?{QUOTE}?[\w.@/+-]*[:%]"
_USER_THEN_PASSWORD = rf" (?:-[uU]|--user(?:name)?) {QUOTE}?[\w.@$-]+{QUOTE}? -[pP] "
_USER_PAIR = (
    rf"(?:(?:AUTH|CREDENTIALS|CREDS)(?:_USERS?)?[=:] ?{QUOTE}?[\w.@-]+:"
    r"|(?i:(?:log ?in|credentials|creds)(?::| with| as| are)) `?[\w.@-]+`?(?: / |[/:]))"
)
_SECRET_URL_PATH = (
    r"(?:hooks\.slack\.com/(?:services|workflows|triggers)/|discord(?:app)?\.com/api/webhooks/\d+/"
    r"|/IncomingWebhook/|hooks\.zapier\.com/hooks/catch/|/reset[_-]password/|/password[/_-]reset/"
    r"|\.infura\.io/v3/|\.alchemy\.com/v2/)"
)

RULES = (
    # `scheme://user:password@host`. The password may contain `/` and `@`, unlike `host:8080/a@b`.
    _create_rule(
        rf"""{_SLASHES}{_URL_USER}:(?:\d*[^\d\s/"'`\\),.]|\d{{6}})""",
        rf"{_SLASHES}{_URL_USER}:(?!\d{{1,5}}[/?,]|\$?\{{)"
        rf"(?P<secret>{VALUE_CHARACTER}+?)@(?=[\w\[${{][\w.:,\[\]${{}}-]*+(?![@!#%^*]))",
    ),
    _create_rule(
        rf"{_SLASHES}\w{{20}}\w*:?@",
        rf"{_SLASHES}(?P<secret>\w++)",
        _TOKEN,
        ValueSyntax.ADJACENT,
    ),
    _create_suffix_rule(r"@(?:tcp|unix)\(", rf"\w:(?P<secret>(?:(?!:){VALUE_CHARACTER})+)"),
    _create_rule(
        r"(?:sqlplus|oracle:thin:|expdp|impdp) ?(?:-\w )?\w+/",
        rf"[\w: -]++/(?P<secret>{VALUE_CHARACTER}+)@",
    ),
    _create_rule(
        rf"{_URL_PARAMETER}[\w%+/.~-]{{16}}",
        rf"{_URL_PARAMETER}(?P<secret>[\w%+/=.~-]++)",
        _TOKEN,
        ValueSyntax.ADJACENT,
    ),
    _create_rule(
        _SECRET_URL_PATH, rf"{_SECRET_URL_PATH}(?P<secret>[\w/-]++)", _TOKEN, ValueSyntax.ADJACENT
    ),
    # Headers and cookies.
    _create_rule(
        rf"{_AUTHORIZATION}{_SCHEME} [\w+/=.~-]{{6}}",
        rf"{_AUTHORIZATION}{_SCHEME} ",
        syntax=ValueSyntax.EXPRESSION,
    ),
    _create_rule(
        rf"(?:(?i:bearer)|Basic){BLANK}[\w+/=.~|-]{{16}}",
        rf"\w++{GAP}",
        _TOKEN,
        ValueSyntax.ADJACENT,
    ),
    SecretRule(
        rf"(?:(?i:cookies?)| -b ){QUOTE}?\]?{BLANK}*[:=,]?{BLANK}*\[?{QUOTE}?[\w.%-]+=",
        _extract_cookie_values,
    ),
    _create_rule(_COOKIE_JAR_ENTRY, _COOKIE_JAR_ENTRY, _TOKEN, ValueSyntax.ADJACENT),
    # Command lines.
    _create_rule(
        rf"{_USER_OPTION}{VALUE_CHARACTER}{{4}}",
        rf"{_USER_OPTION}(?!//|\d++(?!{VALUE_CHARACTER}))",
        syntax=ValueSyntax.EXPRESSION,
    ),
    _create_rule(
        rf" -u {QUOTE}?\w{{16,}}:", rf" -u {QUOTE}?(?P<secret>\w++)", _TOKEN, ValueSyntax.ADJACENT
    ),
    _create_option_rule(r"mysql\w*|mariadb(?:-dump)?|7za?|unrar", r"-p(?! )"),
    _create_option_rule(
        r"sshpass|mongo(?:sh|dump|restore|export|import)?|cypher-shell|cqlsh|login", r"-p ?"
    ),
    _create_rule(_USER_THEN_PASSWORD, _USER_THEN_PASSWORD, syntax=ValueSyntax.ADJACENT),
    _create_option_rule(r"sqlcmd|bcp|zip|mosquitto_[ps]ub|ipmitool", r"-P ?"),
    _create_option_rule(r"(?:redis|valkey)-cli", r"(?:-a|AUTH) "),
    _create_option_rule(r"ldap(?:search|add|modify|delete|whoami)|add-generic-password", r"-w "),
    _create_option_rule(r"openssl enc", r"-[kK] "),
    _create_option_rule(r"ssh-keygen", r"-N "),
    _create_rule(r"[ =]pass:[^\s\\*]{4}", r".pass:"),
    _create_rule(
        r"--pass(?:word|phrase)? [^\s-]{4}",
        rf"--\w++ (?={VALUE_CHARACTER}++(?: +-|{NEWLINE}|\\*+\"|$))(?![A-Z_]++\b)",
    ),
    _create_rule(r"htpasswd -\w{0,4}b", r"htpasswd (?:-\w*n\w* |-\w++ [\w./-]++ )[\w.@-]++ "),
    _create_rule(
        r"(?:add_user|change_password|net user) \w",
        r"(?:net )?\w++ [\w.@-]++ ",
        syntax=ValueSyntax.EXPRESSION,
    ),
    _create_rule(r"ConvertTo-SecureString ", rf"ConvertTo-SecureString (?:-String )?(?={QUOTE})"),
    _create_rule(r"mc alias set ", rf"mc alias set (?:{VALUE_CHARACTER}++ ){{3}}"),
    _create_rule(r"NEO4J_AUTH[=:]", rf"NEO4J_AUTH[=:] ?{QUOTE}?\w++/"),
    _create_suffix_rule(
        r"\| ?(?:sudo -S|(?:sudo )?chpasswd|(?:docker|podman|helm registry) login|passwd --stdin)",
        rf"(?:echo (?:-n )?|printf (?:\S*%s\S* )?){QUOTE}?"
        rf"(?:[\w-]+:)?(?P<secret>{VALUE_CHARACTER}+){QUOTE}? ?",
    ),
    SecretRule(r"secrets? set |(?:create|put)-secret|put-parameter ", _extract_stored_secret),
    # `user:password` and `user / password` after a name or in prose.
    _create_rule(
        rf"{_USER_PAIR}{VALUE_CHARACTER}{{6}}", rf"{_USER_PAIR}(?!//)", syntax=ValueSyntax.ADJACENT
    ),
    # Statements, calls and files with positional fields.
    _create_rule(
        r"(?i:identified (?:with \w+ )?by) ",
        r"(?:IDENTIFIED (?:WITH \w+ )?BY |(?i:identified (?:with \w+ )?by) (?=\\*+['\"]))",
    ),
    _create_rule(
        rf"""{_LOGIN_CALL}(?:{QUOTE}[\w@.+-]*{QUOTE}|[\w.]+), ?{QUOTE}""",
        rf"{_LOGIN_CALL}{_ARGUMENT}(?={QUOTE})",
    ),
    _create_rule(
        r"(?:getConnection|mysqli(?:_connect)?|new PDO)\(",
        rf"[\w ]++\({_ARGUMENT}{_ARGUMENT}(?={QUOTE})",
    ),
    _create_rule(
        r"jwt\.(?:sign|verify|encode|decode)\(",
        rf"[\w.]++\((?:\{{[^{{}}]*+\}}|[\w.]++),{GAP}(?={QUOTE})",
    ),
    _create_rule(
        rf"Client\((?:[\w.]+, )?{QUOTE}[\w-]{{24}}",
        rf"Client\((?:[\w.]++, )?(?={QUOTE})",
        _TOKEN,
        ValueSyntax.ADJACENT,
    ),
    SecretRule(r"\) (?:VALUES|values) ?\(", _extract_inserted_values),
    # A secret access key has no prefix, but it usually follows its key id.
    _create_rule(
        r"A[KS]IA[A-Z0-9]{16}",
        r"\w{20}(?:\\++[nt]|\W){1,8}?(?P<secret>[A-Za-z0-9+/]{40})(?![\w+/=])",
        _TOKEN,
    ),
    _create_rule(
        rf"kty{QUOTE} ?:",  # The private members of a JSON Web Key.
        rf"kty[^{{}}]*?{QUOTE}[dk]{QUOTE} ?: ?(?={QUOTE})",
        _TOKEN,
    ),
    _create_rule(_POSTGRES_ENTRY, _POSTGRES_ENTRY),
    _create_rule(
        r"login \S+ password ", r"login [\w.@+-]++ password (?![a-z]++ (?!machine|account)\w)"
    ),
)
