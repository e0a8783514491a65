"""Whether a name denotes a credential, and whether a value is a secret or only refers to one."""

import re
from enum import Enum, auto
from functools import lru_cache

MIN_SECRET_LENGTH = 4


class CredentialKind(Enum):
    PASSWORD = auto()  # Chosen by a person, so it may be a dictionary word.
    TOKEN = auto()  # Usually generated.
    AMBIGUOUS = auto()  # A name such as `key`: only a long random value is a secret.


class ValueSyntax(Enum):
    LITERAL = auto()  # Quoted, or in a position where code cannot appear.
    EXPRESSION = auto()  # Unquoted after `=` or `:`, where it may be a variable.
    ADJACENT = auto()  # It only follows the name, as in prose, a table or an argument list.


def _split_words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_PASSWORD_WORDS = _split_words(
    "pass pw pwd psw pswd passcode psk requirepass masterauth storepass keypass rootpw bindpw "
    "pgpass dbpass dbpwd sshpass mnemonic"
)
_PASSWORD_ENDINGS = ("password", "passwd", "passphrase")
_TOKEN_WORDS = _split_words("auth authorization pat cred salt pepper jwt")
_TOKEN_ENDINGS = ("secret", "token", "credential")
_KEY_QUALIFIERS = _split_words(
    "api access secret private priv encryption encrypt enc decryption crypto cipher signing sign "
    "master license licence account auth client app application subscription shared preshared "
    "session hmac aes jwt ssh deploy service admin consumer fernet role webhook write storage "
    "functions unseal recovery root security integration routing ingest ingestion developer"
)
# `next_page_token` and `public_key` are not credentials.
_HARMLESS_QUALIFIERS = _split_words(
    "public pub publishable site existing hashed page next prev continuation pagination cursor "
    "sync resume idempotency cache dedup dedupe partition sort foreign row object s3 bucket dig "
    "host gpg pgp eos bos pad unk sep cls mask stop start end cancel cancellation progress lock "
    "lease trial restore max min num total first last is has"
    " use enable disable require show no by"
)
# `password_prod` holds a password; `password_file` and `secret_name` do not.
_TRANSPARENT_SUFFIXES = _split_words(
    "prod production dev development staging stage test live local qa uat ci base value val data "
    "string str text plain plaintext raw b hex bytes old new current confirm confirmation primary "
    "secondary backup default admin root v"
)
_HARMLESS_SUFFIXES = _split_words(
    "id ids uuid guid name names file filename path dir url uri endpoint type kind count length "
    "len size limit ttl expiry expires expiration at field env var ref arn hash digest sha md "
    "checksum fingerprint thumbprint prefix regex pattern version address sid commit etag "
    "identifier algorithm"
)
_NON_SECRET_WORDS = _split_words(
    "true false none null nil undefined empty unset required optional string str text bytes bool "
    "boolean number integer object any unknown default hidden masked filtered sensitive encrypted "
    "enabled disabled missing invalid incorrect expired changed correct wrong value prompt input "
    "varchar char secretstr securestring changeme changeit test never always ask yes auto write "
    "read include omit inherit pass pwd passwd fail failed passed error success present provided "
    "denied updated removed scrubbed secure protected passwort contraseña"
)
_CREDENTIAL_WORD = re.compile(r"pass(?:word|wd|phrase)?|pwd?|secrets?|tokens?|keys?|cred\w*|hash")

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_PRONOUNCEABLE = re.compile(r"(?![a-f]+$)(?!.*[^aeiouy]{5})(?=.*[aeiouy])(?!.*q[^ul]).{3,}")
_INTERLEAVED_DIGITS = re.compile(r"\d[A-Za-z]+\d+[A-Za-z]+\d")
_INNER_DIGITS = re.compile(r"[A-Za-z]\d+(?=[A-Za-z])")
_PLACEHOLDER = re.compile(
    r"(?i:example|placeholder|redacted|change[_-]?me\b|x{5}|(?<![a-z0-9])your[_ -]?(?:[a-z]{2})"
    r"|(?<![a-z0-9])(?:dummy|fake|sample|todo|replace|insert|here|xxx+)(?![a-z0-9]))"
    r"|\*{3}|\.{3}|\xe2\x80[\xa2\xa6]|0{12}|WXYZabcd|^(.)\1*$"
)
_REFERENCE = re.compile(
    r"\$\{[\w{ ]|\$\([\w ]|\{\{|#\{\w+|\{[\w.\[\]'\"()]*(?:![rs])?\}|%\(\w+\)s|<%"  # Interpolation.
    r"|^(?:\$[{(]|<.*>$|<[A-Za-z_-]+$|\[[A-Za-z _-]*\]?$|%\w+%$|%[-+#\d.]*[a-z]$|\$\d$"
    r"|\$[A-Z_][A-Z0-9_]*(?:$|[/:.])|[$@:!&*][A-Za-z_:.>-]+\d?(?:$|[\[(])|__\w+__$|@\w+@$"
    r"|--?[a-z][a-z-]*(?:$|=)|[a-z][a-z0-9+]*://|(?:arn|env|file|vault|ref|secretref|sha\d+):"
    r"|ENC[(\[]|@Microsoft\.KeyVault|\$(?:2[aby]|[156y]|apr1|argon2\w*)\$|pbkdf2[_:]|SCRAM-"
    r"|[\^~><=]=?\d+\.\d|v?\d+\.\d+(?:\.\d+|$)|\d{4}-\d\d-\d\d|\d+(?:ms|[smhd])$|\(\?|\^[(\[]|\.[*+]"
    r"|[\w.+-]+@[a-z][a-z-]*\.(?:com|org|net|io)$)"
)
_PATH = re.compile(
    r"(?:~|\.\.?)?/[\w.@~/ +-]*$|[A-Za-z]:[\\/]|[\w.-]+(?:/[\w.-]+)+/?$"
    r"|[\w./-]+\.(?:json|pem|key|txt|ya?ml|p12|crt|env|toml|md|py|[jt]sx?|go|rs|java)(?:$|:\d)"
)
_ABSOLUTE_PATH = re.compile(r"(?:~|\.\.?)/|/(?:[a-z]{3,}|Users)/")
_CODE = re.compile(
    r"[!&*(\[{]*[A-Za-z_]+\d{0,3}(?:(?:_|\??\.|::|->)[A-Za-z_]+\d{0,3})*"
    r"(?:!?[(\[<{](?:$|[)\]}]|[A-Za-z_]{3,}\d{0,3}(?:$|[.,(\[)\]>:])|\d+[)\],:]|\(?[a-z][)\].,+-]))"
    r"|[a-z]{4,}[)}]|![01],|[a-z]{2,}\d*(?:\.\w+)+\(|[\w.]+\($"
    r"|[!&*]*[A-Za-z_]+\d{0,3}(?:_[a-z]+)*(?:(?:\??\.|::|->)[A-Za-z_]+\d{0,3}(?:_[a-z]+)*)+[!?]?$"
)
_TECHNICAL_NUMBER = re.compile(
    r"(?i:sha-?\d+|md5|(?:base|b)(?:32|64)|utf-?8|oauth2|pbkdf2|argon2|aes\d+|[hr]s256|x509|k8s"
    r"|neo4j|u?int\d+|(?<![a-z0-9])(?:v\d+|s3|ec2)(?![a-z0-9]))|(?<=[a-z]{3})[12](?![a-z\d!])"
)
_IDENTIFIER = re.compile(r"[A-Za-z_.:-]*")
_SLUG = re.compile(r"[a-z0-9]+(?:[-_.:/][a-z0-9]+)+")
_TOKEN_CHARACTERS = re.compile(r"[\w+/=.~:|%-]+")
_OBJECT_ID = re.compile(r"(?:toolu|srvtoolu|call|msg|req|resp|run|chatcmpl|pk|ssh|ecdsa)[_-]|0x")
_WORD_SEGMENT = re.compile(r"\b[A-Z]?[a-z]{3,}\b")
_HEX = re.compile(r"[0-9a-fA-F-]+")


@lru_cache(maxsize=1024)
def classify_name(name: str) -> CredentialKind | None:
    """Return the kind of credential that a variable, field, header or option `name` holds."""
    words = [word.lower() for word in _WORD.findall(name)]
    has_unknown_suffix = False
    while words:
        word = words.pop()
        qualifier = words[-1] if words else ""
        if kind := _classify_word(word, qualifier, name):
            # `LAST_PASSWORD` and `CACHE_PASSWORD` are passwords, unlike `last_token`.
            if qualifier in _HARMLESS_QUALIFIERS and (
                kind is not CredentialKind.PASSWORD or qualifier in ("hashed", "existing")
            ):
                return None
            return CredentialKind.AMBIGUOUS if has_unknown_suffix else kind
        if word in _HARMLESS_SUFFIXES and (word, qualifier) != ("id", "secret"):
            return None
        has_unknown_suffix |= word not in _TRANSPARENT_SUFFIXES
    return None


def has_harmless_suffix(name: str) -> bool:
    """Return whether `name` says that it holds an id, a hash or another public value."""
    words = [word.lower() for word in _WORD.findall(name)]
    return not (
        _HARMLESS_SUFFIXES.isdisjoint(words[-1:]) and _HARMLESS_QUALIFIERS.isdisjoint(words)
    )


def _classify_word(word: str, qualifier: str, name: str) -> CredentialKind | None:
    singular = word.removesuffix("s")
    if word in _PASSWORD_WORDS or singular.endswith(_PASSWORD_ENDINGS):
        return CredentialKind.PASSWORD
    if singular in _TOKEN_WORDS or singular.endswith(_TOKEN_ENDINGS):
        return CredentialKind.TOKEN
    if singular.endswith("key"):
        is_qualified = (singular.removesuffix("key") or qualifier) in _KEY_QUALIFIERS
        is_qualified |= singular.endswith(("apikey", "accesskey", "secretkey"))
        if is_qualified:
            return CredentialKind.TOKEN
        return None if singular in ("pubkey", "publickey") else CredentialKind.AMBIGUOUS
    return None


def is_secret(value: str, kind: CredentialKind, syntax: ValueSyntax, name: str = "") -> bool:
    """Return whether `value`, given to a credential of `kind` called `name`, is a real secret."""
    if len(value) < MIN_SECRET_LENGTH or is_placeholder(value) or _REFERENCE.search(value):
        return False
    if " " in value:
        return syntax is ValueSyntax.LITERAL and _is_passphrase(value, kind, name)
    if syntax is not ValueSyntax.LITERAL and _CODE.match(value):
        return False
    if name.lower() == "signingkey" and value.isupper() and _HEX.fullmatch(value):
        return False  # A GPG key id in a git configuration.
    if kind is CredentialKind.AMBIGUOUS:
        return _is_generated_key(value, name)
    if len(value) >= 12 and is_random(value):
        return not _ABSOLUTE_PATH.match(value) and (
            kind is CredentialKind.PASSWORD
            or syntax is not ValueSyntax.ADJACENT
            or (len(value) >= 16 and _TOKEN_CHARACTERS.fullmatch(value) is not None)
        )
    if _PATH.match(value) and (value[0] in "/~." or value.islower() or "\\" in value):
        return False
    if kind is CredentialKind.PASSWORD:
        return _is_chosen_password(value, syntax)
    return _is_chosen_token(value, syntax, name)


def is_placeholder(value: str) -> bool:
    return _PLACEHOLDER.search(value) is not None


def is_random(value: str) -> bool:
    """Return whether `value` looks generated rather than composed of words and numbers."""
    if _INTERLEAVED_DIGITS.search(value):
        return True
    if len(value) >= 20 and len(_INNER_DIGITS.findall(_TECHNICAL_NUMBER.sub("", value))) > 1:
        return True
    words = _WORD.findall(value)
    letter_count = sum(map(len, words))
    if len(words) >= 6 and letter_count < 3 * len(words):
        return True
    word_letter_count = sum(len(word) for word in words if _PRONOUNCEABLE.match(word.lower()))
    if len(value) >= 20 and value.isalnum() and len(words) >= 3 and not value.isalpha():
        return word_letter_count < 0.85 * letter_count or value.islower() or value.isupper()
    return word_letter_count < 0.55 * letter_count


def _is_generated_key(value: str, name: str) -> bool:
    if len(value) < 20 or not _TOKEN_CHARACTERS.fullmatch(value) or _OBJECT_ID.match(value):
        return False
    if len(_WORD_SEGMENT.findall(value)) > 1 or _ABSOLUTE_PATH.match(value):
        return False  # A composed key, such as `build-linux-<hash>`.
    if _HEX.fullmatch(value) or value.islower():
        # `key: <hex>` is usually a hash or an id, unlike `MAILGUN_KEY=<hex>`.
        is_specific = "_" in name and name.isupper()
        is_specific |= re.search(r"(?i:api.?key|secret|password)", name) is not None
        return is_specific and is_random(value) and not _PATH.match(value)
    return is_random(value) and not value.isalpha() and value.count("/") + value.count(":") < 5


def _is_passphrase(value: str, kind: CredentialKind, name: str) -> bool:
    """A value with spaces is usually a label or a message, unless `name` says otherwise."""
    if kind is not CredentialKind.PASSWORD:
        return False
    words = value.lower().split()
    if re.search(r"[$(){}]", value):
        return False
    if any(
        word in ("not", "required", "missing", "set") or _CREDENTIAL_WORD.match(word)
        for word in words
    ):
        return False
    return (name.isupper() and "_" in name) or name.lower().endswith(("phrase", "psk", "mnemonic"))


def _is_identifier(value: str) -> bool:
    return _IDENTIFIER.fullmatch(_TECHNICAL_NUMBER.sub("", value)) is not None


def _is_chosen_password(value: str, syntax: ValueSyntax) -> bool:
    if value.lower().strip("!?:*()[]") in _NON_SECRET_WORDS:
        return False
    if _is_identifier(value):
        words = [word.lower() for word in _WORD.findall(value)]
        if not words or any(map(_CREDENTIAL_WORD.fullmatch, words)):
            return False  # The name of a field or variable, such as `db_password`.
        if syntax is ValueSyntax.LITERAL:
            return not (value.isupper() and "_" in value)
        return len(words) == 1 and value[-1].isdigit() and value[:-1].isalpha() and len(value) > 6
    if syntax is ValueSyntax.LITERAL:
        return True
    has_letter, has_digit = any(map(str.isalpha, value)), any(map(str.isdigit, value))
    if syntax is ValueSyntax.ADJACENT:
        is_technical = _SLUG.fullmatch(value) or re.match(r"\(|\w+=\w", value)
        return len(value) >= 6 and has_letter and has_digit and not is_technical
    has_symbol = any(symbol in value for symbol in "!@#$%^&*=+")
    return len(value) >= 6 and (value.isdigit() or (has_letter and (has_digit or has_symbol)))


def _is_chosen_token(value: str, syntax: ValueSyntax, name: str) -> bool:
    """Secrets such as `JWT_SECRET` are often typed by a person."""
    if syntax is ValueSyntax.ADJACENT and name == "secret":
        return _is_chosen_password(value, syntax)
    if len(value) < 8 or syntax is ValueSyntax.ADJACENT or value.isdigit():
        return False
    if name.lower().strip("-_") in ("token", "tokens", "auth", "authorization", "pat", "salt"):
        return len(value) >= 16 and value.isalnum() and not _is_identifier(value)
    is_token_name = re.search(r"(?i:token|api_?key)$", name) is not None
    if is_token_name and syntax is ValueSyntax.LITERAL and re.search(r"\d{3}", value):
        return True
    if _is_identifier(value) or _SLUG.fullmatch(value):
        # Elsewhere, a value such as `prod-db-2` is the name of a stored secret.
        is_signing_secret = re.search(r"(?i:[a-z]_?secret|secret_key)$", name) is not None
        return (
            syntax is ValueSyntax.LITERAL
            and is_signing_secret
            and name.isupper()
            and not value.isupper()
            and value.lower() not in _NON_SECRET_WORDS
        )
    return _is_chosen_password(value, syntax)
