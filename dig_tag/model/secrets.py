"""Replacing secrets with placeholders. Records pass through here before the rules."""

import hashlib
import hmac
import re
from collections.abc import Callable
from typing import Any

import msgspec

from dig_tag.model.secret_detection import find_secrets, iter_named_values, may_contain_secret
from dig_tag.model.values import compute_short_hash, serialize_canonical

PLACEHOLDER_PREFIX = b"[REDACTED:"
KEY_LENGTH = 32

_PLACEHOLDER = re.compile(rb"\[REDACTED:[0-9a-f]*(?:\]|\xe2\x80\xa6)")
# Schema 1 stored 10 digits of an unkeyed SHA-256. A keyed placeholder has 12.
_UNKEYED_PLACEHOLDER = re.compile(r"\[REDACTED:([0-9a-f]{10})\]")
_TRUNCATED_PLACEHOLDER = re.compile(r"\[REDACTED:[0-9a-f]+…")
_RECORDS_PER_SCAN = 64


class Redactor:
    """Replaces each secret with a keyed hash, so equal secrets get equal placeholders.

    `get_key` is called only when a secret is found.
    """

    def __init__(self, get_key: Callable[[], bytes]) -> None:
        self._get_key = get_key
        self.placeholders: set[str] = set()  # The placeholders of the secrets that were replaced.

    def redact_record[T](self, record: T) -> T:
        """Return a struct or JSON value without its secrets; the same object if it has none."""
        if not self._may_change(serialize_canonical(record)):
            return record
        original = msgspec.to_builtins(record, builtin_types=[bytes])
        redacted = self._redact_value(original)
        return record if redacted == original else msgspec.convert(redacted, type(record))

    def redact_all[T](self, records: list[T]) -> list[T]:
        """Apply `redact_record` to each record. One scan clears most batches."""
        redacted: list[T] = []
        for start in range(0, len(records), _RECORDS_PER_SCAN):
            batch = records[start : start + _RECORDS_PER_SCAN]
            redacted += (
                map(self.redact_record, batch)
                if self._may_change(serialize_canonical(batch))
                else batch
            )
        return redacted

    def _may_change(self, document: bytes) -> bool:
        return PLACEHOLDER_PREFIX in document or may_contain_secret(document)

    def _redact_value(self, value: Any, field_name: str = "") -> Any:
        if isinstance(value, str):
            return self._redact_text(value, field_name)
        if isinstance(value, list | tuple):
            named_items = iter_named_values(value, field_name)
            return type(value)(self._redact_value(item, name) for item, name in named_items)
        if isinstance(value, dict):
            items = (self._redact_value(item, name) for item, name in iter_named_values(value))
            return dict(zip(map(self._redact_value, value), items, strict=True))
        return value

    def _redact_text(self, text: str, field_name: str) -> str:
        data, pieces, offset = self._rekey_text(text).encode(errors="surrogatepass"), [], 0
        for start, end in find_secrets(data, field_name):
            placeholder = self._create_placeholder(hashlib.sha256(data[start:end]).hexdigest()[:10])
            self.placeholders.add(placeholder)
            pieces += [data[offset:start], placeholder.encode()]
            offset = end
        return b"".join([*pieces, data[offset:]]).decode(errors="surrogatepass")

    def _rekey_text(self, text: str) -> str:
        return _UNKEYED_PLACEHOLDER.sub(lambda match: self._create_placeholder(match[1]), text)

    def _create_placeholder(self, unkeyed_hash: str) -> str:
        # Keying the hash, not the secret, lets a stored unkeyed placeholder be converted.
        digest = hmac.digest(self._get_key(), unkeyed_hash.encode(), "sha256")
        return f"[REDACTED:{digest.hex()[:12]}]"


class Rekeyer(Redactor):
    """Converts the unkeyed placeholders of schema 1, and detects no secrets."""

    def _may_change(self, document: bytes) -> bool:
        return PLACEHOLDER_PREFIX in document

    def _redact_text(self, text: str, field_name: str) -> str:
        return _TRUNCATED_PLACEHOLDER.sub("[REDACTED:…", self._rekey_text(text))


class _Masker(Redactor):
    def _create_placeholder(self, unkeyed_hash: str) -> str:
        return "[REDACTED:]"


def hash_without_secrets(value: Any, length: int = 8) -> str:
    """`compute_short_hash` for ids, which are exported and must not confirm a guessed secret."""
    return compute_short_hash(_Masker(bytes).redact_record(value), length)


def mask_placeholders(document: bytes) -> bytes:
    """Remove the hashes from placeholders, to compare text that two stores redacted."""
    return _PLACEHOLDER.sub(PLACEHOLDER_PREFIX, document)
