"""The static files that the server serves as Neo4j Browser.

Neo4j serves only the first `browser/` directory on its class path, so dig-tag's directory is a
complete copy of Browser's, with dig-tag's files added.
"""

import shutil
import zipfile
from pathlib import Path

from dig_tag.files import write_text_atomically
from dig_tag.server.browser_content import CONTENT_DIRECTORY, render_content_files

_INDEX_PAGE = "browser/index.html"


def install_browser_assets(browser_jar: Path, web_directory: Path) -> None:
    """Create or update `web_directory/browser`. The caller holds the cache's lock."""
    with zipfile.ZipFile(browser_jar) as archive:
        if not (web_directory / "browser").is_dir():
            partial_directory = web_directory.with_name("web.part")
            for directory in (partial_directory, web_directory):
                shutil.rmtree(directory, ignore_errors=True)
            archive.extractall(partial_directory, list_browser_members(archive))
            partial_directory.rename(web_directory)
        custom_assets = build_custom_assets(archive)
    for name, text in custom_assets.items():
        path = web_directory / name
        if not path.exists() or path.read_bytes() != text.encode():
            path.parent.mkdir(exist_ok=True)
            write_text_atomically(path, text)


def list_browser_members(archive: zipfile.ZipFile) -> list[str]:
    return [name for name in archive.namelist() if name.startswith("browser/")]


def build_custom_assets(archive: zipfile.ZipFile) -> dict[str, str]:
    """Return the text of each file that dig-tag adds or changes, by its path in `archive`."""
    assets = {
        f"browser/{CONTENT_DIRECTORY}/{name}": text for name, text in render_content_files().items()
    }
    setup_script = f'<script src="{CONTENT_DIRECTORY}/setup.js"></script>'
    index_page = archive.read(_INDEX_PAGE).decode()
    return assets | {_INDEX_PAGE: index_page.replace("<script", f"{setup_script}<script", 1)}
