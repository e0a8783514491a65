"""Structure that import-linter's layers do not cover."""

import re
from pathlib import Path

import grimp
import networkx

ROOT = Path(__file__).parents[1]


def test_import_graph_has_no_cycle():
    """Lazy imports count, so that laziness cannot hide a cycle."""
    imports = grimp.build_graph("dig_tag", cache_dir=None)
    graph = networkx.DiGraph(
        (module, imported)
        for module in imports.modules
        for imported in imports.find_modules_directly_imported_by(module)
    )
    assert graph.has_edge("dig_tag.api", "dig_tag.archive")
    components = networkx.strongly_connected_components(graph)
    assert [component for component in components if len(component) > 1] == []


def test_only_the_store_runs_statements():
    call = re.compile(
        r"\.((run|stream|plan)_statement|read_rows|write_rows|run_cypher|run_autocommit)\("
    )
    paths = [*ROOT.glob("dig_tag/**/*.py"), *ROOT.glob("loaders/**/*.py")]
    packages = {path.relative_to(ROOT).parts[1] for path in paths if call.search(path.read_text())}
    assert packages == {"store"}
