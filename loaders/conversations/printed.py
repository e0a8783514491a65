"""Detects console output and reprs, which are too lossy to load, and says what to export."""

import re
from collections.abc import Iterable

from dig_tag.loaders.base import Loader, NotATrace, Trace
from dig_tag.loaders.source import Source

_AUTOGEN_EXPORT_CODE = (
    "json.dump([m.dump() for m in result.messages], file, default=str), "
    "or json.dump(await team.save_state(), file, default=str)"
)
_AG2_EXPORT_CODE = "json.dump(result.chat_history, file), or json.dump(groupchat.messages, file)"
_ADK_EXPORT_CODE = "file.write(session.model_dump_json())"
_ANSI_COLOR = re.compile(r"\x1b\[[\d;]*m")
_MAX_SCANNED_CHARACTERS = 2**16
_PRINTED_FORMATS = (
    (r"(?m)^-{10} \S[^\n]{0,200} -{10}\s*$", "AutoGen's console text", _AUTOGEN_EXPORT_CODE),
    (
        r"\A\s*(TaskResult\(|messages=\[|\[?\w*(Message|Event)\((id|source)=|\{'type': '\w+State')",
        "a Python repr of AutoGen's messages",
        _AUTOGEN_EXPORT_CODE,
    ),
    (r"(?m)^[\w .-]{1,100} \(to [\w .-]{1,100}\):\s*$", "AG2's console text", _AG2_EXPORT_CODE),
    (
        r"\A\s*(ChatResult\(|\[\s*\{'(content|role|name)':)",
        "a Python repr of a chat's messages",
        _AG2_EXPORT_CODE,
    ),
    (
        r"\A\s*(Session\()?id='[^']*',? app_name=",
        "a Python repr of an ADK session",
        _ADK_EXPORT_CODE,
    ),
)


def _get_export_hint(source: Source) -> str | None:
    prefix = _ANSI_COLOR.sub("", source.text[:_MAX_SCANNED_CHARACTERS])
    for pattern, description, export_code in _PRINTED_FORMATS:
        if re.search(pattern, prefix):
            cause = f"this is {description}, which cannot be read reliably"
            return f"{cause}; export JSON instead: {export_code}"
    return None


def _reject_source(source: Source) -> Iterable[Trace]:
    hint = (
        _get_export_hint(source)
        or "printed text cannot be read; export the messages as JSON instead"
    )
    raise NotATrace(f"{source.name}: {hint}")


LOADERS = (Loader("printed", lambda source: _get_export_hint(source) is not None, _reject_source),)
