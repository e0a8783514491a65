"""Links into Neo4j Browser, and the Browser plugin for a user's own server."""

from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote, urlencode, urlsplit
lazy import zipfile

from dig_tag.files import open_output_file
from dig_tag.server.browser_content import render_graph_query
from dig_tag.server.layout import HomeLayout
from dig_tag.settings import Address
lazy from dig_tag.server.browser_assets import build_custom_assets, list_browser_members
lazy from dig_tag.server.distribution import install_distribution


@dataclass(frozen=True, slots=True)
class BrowserLink:
    """Browser's URL, and how to sign in. Only the managed server has a `password_file`."""

    url: str
    username: str
    password_file: str | None
    run: str | None


def build_browser_link(
    address: Address, layout: HomeLayout | None, run: str | None, url: str | None
) -> BrowserLink:
    """Build a link that fills in the server, the user and the editor, but not the password."""
    server = urlsplit(address.uri)
    if url is None and layout and (ports := layout.read_ports()):
        url = ports.browser_url
    elif url is None:
        host = server.netloc.removesuffix(f":{server.port}")
        is_encrypted = "+s" in server.scheme
        url = f"https://{host}:7473/browser/" if is_encrypted else f"http://{host}:7474/browser/"
    parameters = {"dbms": f"{server.scheme}://{quote(address.username)}@{server.netloc}"}
    if address.database:
        parameters["db"] = address.database
    parameters |= {"cmd": "edit", "arg": render_graph_query("run_graph", run=run)}
    password_file = str(layout.password_file) if layout else None
    return BrowserLink(
        f"{url}?{urlencode(parameters, quote_via=quote)}", address.username, password_file, run
    )


def write_plugin(path: Path) -> None:
    """Write Browser with dig-tag's files as a jar for a Neo4j server's `plugins` directory."""
    with (
        zipfile.ZipFile(install_distribution().browser_jar) as browser_jar,
        open_output_file(path) as file,
        zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as plugin,
    ):
        custom_assets = build_custom_assets(browser_jar)
        for name in list_browser_members(browser_jar):
            if name not in custom_assets:
                plugin.writestr(browser_jar.getinfo(name), browser_jar.read(name))
        for name, text in custom_assets.items():
            plugin.writestr(name, text)
    if path.is_file():
        path.chmod(0o644)  # The jar holds no user data, and Neo4j may run as another user.
