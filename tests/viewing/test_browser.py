"""Neo4j Browser in Chromium, and the queries that draw graphs in it."""

import zipfile
from urllib.parse import parse_qs, urlsplit

import pytest
from playwright.sync_api import expect

import dig_tag
from benchmarks import workloads
from dig_tag import cypher, demo
from dig_tag.server import browser
from dig_tag.server.browser_content import GRAPH_QUERY_NAMES, render_graph_query
from dig_tag.settings import Address
from tests.viewing.conftest import SPECIAL_RUN_ID


@pytest.fixture(scope="module")
def browser_server(sample_store, tmp_path_factory):
    """A store with the demo, and its Browser's URL. The suite's server is used if it is managed."""
    [command] = sample_store.cypher("SHOW SETTINGS 'browser.post_connect_cmd' YIELD value")["value"]
    if "dig-tag/tour.html" in (command or ""):
        yield sample_store, command.removeprefix("play ").removesuffix("dig-tag/tour.html")
        return
    with dig_tag.connect(home=tmp_path_factory.mktemp("browser")) as store:
        try:
            demo.load_demo_run(store.db)
            yield store, None
        finally:
            store.server.stop()


def query_node_ids(store, name, **parameters):
    """Return the ids of the nodes that the graph query `name` returns."""

    def collect_ids(value):
        if isinstance(value, list):
            return {id for part in value for id in collect_ids(part)}
        return {value["id"]} if isinstance(value, dict) and "dig_key" in value else set()

    rows = store.cypher(render_graph_query(name, **parameters)).itertuples(index=False)
    return collect_ids([list(row) for row in rows])


def test_sign_in_run_the_editor_and_the_tour_and_find_the_favourites(chromium, browser_server):
    store, url = browser_server
    page = chromium.new_page(viewport={"width": 1440, "height": 900})
    page.set_default_timeout(60_000)
    requests = []
    page.on("request", lambda request: requests.append(request))
    page.goto(store.browser("demo", url=url).url)
    page.get_by_test_id("password").fill(store.db.address.password)
    page.get_by_test_id("connect").click()
    page.get_by_text("A tour of a run").wait_for()

    page.get_by_test_id("editor-Run").click()
    nodes = page.get_by_test_id("frame").first.locator("g.node")
    for caption, colour in (("JOIN", "#FCE3B8"), ("commit", "#3CC1A2"), ("48 passed", "#E8EFFC")):
        node = nodes.filter(has=page.locator("text", has_text=caption))
        node.locator(f"circle[fill='{colour}']").wait_for()

    page.get_by_test_id("nextSlide").click()
    page.locator("pre.runnable", has_text="lineage").click()
    page.get_by_test_id("editor-Run").click()
    expect(page.get_by_test_id("frameCommand").first).to_contain_text("lineage")
    nodes.locator("circle[fill='#F5B04F']").first.wait_for()

    page.get_by_test_id("navigationFavorites").click()
    page.get_by_test_id("expandFolder-dig-tag: lineage").click()
    expect(page.get_by_text("descendants", exact=True)).to_be_visible()
    favourites = page.evaluate(
        "JSON.parse(localStorage['neo4j.documents']).map(item => item.content)"
    )
    assert all(
        any(query.text in text for text in favourites)
        for query in cypher.load_query_catalogue().values()
    )
    external = [request for request in requests if urlsplit(request.url).hostname != "127.0.0.1"]
    assert [request.url for request in external if request.failure != "csp"] == []


def test_graph_queries_return_the_documented_nodes(sample_store):
    lineage = query_node_ids(sample_store, "lineage_graph", run="demo", version="q7")
    assert {id for id in lineage if id[0] == "q"} == {"q1", "q2", "q4", "q7"}
    assert {"first-test", "second-test"} < lineage
    assert {"c24", "h6", "coder"} < query_node_ids(
        sample_store, "attribution_graph", run="demo", version="q7"
    )
    context = query_node_ids(sample_store, "context_graph", run="demo", activation="h6")
    assert {"h2", "test-failure", "billing/totals.py"} < context
    assert len(query_node_ids(sample_store, "topology_graph", run="demo")) == 5
    assert query_node_ids(sample_store, "run_graph", run="empty") == {"empty"}
    assert query_node_ids(sample_store, "run_graph", run="dem") == set()


def test_graph_query_results_are_bounded_on_a_large_run(sample_store, load_run):
    run = load_run("wide", workloads.generate_team_run("wide", 900, workers=50, size=20).records)
    for name in set(GRAPH_QUERY_NAMES) - {"run_list", "team_graph"}:
        assert 5 < len(query_node_ids(sample_store, name, run=run)) <= 50


def test_a_run_id_is_escaped_in_the_editor_query(sample_store):
    [query] = parse_qs(urlsplit(sample_store.browser(SPECIAL_RUN_ID).url).query)["arg"]
    assert sample_store.cypher(query)["versions"][0][0]["id"] == "q3"


@pytest.mark.parametrize(
    ("uri", "expected_url"),
    [
        ("bolt://localhost:7687", "http://localhost:7474/browser/"),
        ("neo4j://[::1]", "http://[::1]:7474/browser/"),
        ("neo4j+s://localhost:7000", "https://localhost:7473/browser/"),
    ],
)
def test_the_link_to_an_external_server_contains_no_password(uri, expected_url):
    url = browser.build_browser_link(Address(uri, "ann", "hunter2"), None, None, None).url
    assert url.startswith(f"{expected_url}?")
    assert "hunter2" not in url


def test_the_link_names_no_database_for_the_home_database():
    url = browser.build_browser_link(
        Address("bolt://localhost", database=None), None, None, None
    ).url
    assert "db" not in parse_qs(urlsplit(url).query)


def test_the_plugin_contains_browser_and_the_custom_files(tmp_path):
    browser.write_plugin(tmp_path / "plugin.jar")
    with zipfile.ZipFile(tmp_path / "plugin.jar") as jar:
        names = jar.namelist()
        assert b"dig-tag/setup.js" in jar.read("browser/index.html")
    assert len(set(names)) == len(names)
    assert {"browser/", "browser/LICENSE", "browser/dig-tag/tour.html"} < set(names)
