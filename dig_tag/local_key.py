"""The redaction key of a home directory. File recorders use it, and a managed store adopts it."""

import secrets
from pathlib import Path

lazy import filelock

from dig_tag import files, settings
from dig_tag.errors import Unavailable
from dig_tag.model.secrets import KEY_LENGTH


def read_or_create_key(home: Path | None = None) -> bytes:
    path = (home or settings.get_home_directory()) / "redaction.key"
    try:
        if not path.exists():
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with filelock.FileLock(path.with_suffix(".lock"), mode=0o600):
                if not path.exists():
                    with files.open_atomic(path) as file:
                        file.write(secrets.token_bytes(KEY_LENGTH))
        key = path.read_bytes()
    except OSError as error:
        raise Unavailable(
            f"cannot use the redaction key {path}: {error.strerror}; "
            "set DIG_TAG_HOME to a writable directory"
        ) from None
    if len(key) != KEY_LENGTH:
        raise Unavailable(f"the redaction key {path} is damaged; delete it to generate another")
    return key
