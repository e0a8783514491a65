"""The HTML template of every report: one file with its style, scripts and data embedded."""

import base64
import hashlib
import html
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from dig_tag.model.values import escape_surrogates, serialize_json

_ASSET_DIRECTORY = Path(__file__).with_name("assets")


def render(name: str, title: str, data: Any, scripts: Sequence[str]) -> bytes:
    """Build a page whose content security policy forbids all network access.

    Args:
        name: Selects `assets/NAME.html` and `assets/NAME.css`, which extends `page.css`.
        title: The document title, as plain text.
        data: A JSON-serialisable value, which the scripts receive as `DATA`.
        scripts: File names in `assets/`, which run in order after `page.js`.

    Returns:
        The HTML document, in UTF-8.

    Raises:
        FileNotFoundError: An asset does not exist.
    """
    style = _read_assets("page.css", f"{name}.css")
    script = _read_assets("page.js", *scripts)
    policy = (
        f"default-src 'none'; script-src {_compute_csp_hash(script)}; "
        f"style-src {_compute_csp_hash(style)}; "
        "base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'"
    )
    escaped_json = serialize_json(data).replace(
        "<", "\\u003c"
    )  # Data cannot close the script element.
    return f"""<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{html.escape(escape_surrogates(title))} · dig-tag</title>
<style>{style}</style>
</head>
<body>
<noscript>This report needs JavaScript. It makes no use of the network.</noscript>
{_read_assets(f"{name}.html")}
<script id="data" type="application/json">{escaped_json}</script>
<script>{script}</script>
</body>
</html>
""".encode()


def _read_assets(*names: str) -> str:
    return "\n".join((_ASSET_DIRECTORY / name).read_text(encoding="utf-8") for name in names)


def _compute_csp_hash(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
