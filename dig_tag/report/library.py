"""The HTML report of an evolution library."""

from pathlib import Path
from typing import Any

from dig_tag.exports import open_output
from dig_tag.report import page

SCRIPTS = ("history.js", "library.js")


def write_library_report(name: str, data: dict[str, Any], path: str | Path | None) -> Path:
    """Write the report of the library `name`. `data` is what the page's scripts read as `DATA`."""
    path = Path(f"dig-tag-library-{name}.html" if path is None else path)
    with open_output(path) as file:
        file.write(page.render("library", f"Library {name}", data, SCRIPTS))
    return path
