import json
import re

import jsonschema
import pytest
import typer.main

from dig_tag.cli.app import app
from dig_tag.model import nodes, records
from scripts.generate_docs import ROOT, iterate_commands, render_cli_page, render_files
from tests.oracle import HEADER

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]


def test_generated_files_are_current():
    for path, text in render_files().items():
        assert path.read_text(encoding="utf-8") == text, "run scripts/generate_docs.py"


def test_command_reference_describes_every_command_and_option():
    _, shared_section, *sections = render_cli_page().split("\n## ")
    commands = iterate_commands(typer.main.get_command(app), ["dig-tag"])
    for (path, command), section in zip(commands, sections, strict=True):
        assert section.startswith(f"`{' '.join(path)}")
        options = [p for p in command.params if p.param_type_name == "option" and not p.hidden]
        for flag in {option.opts[0] for option in options} - {"--json", "--csv"}:
            assert re.search(f"`{flag}[ ,`]", section), (path, flag)
            assert re.search(f"- `{flag}([ ,].*)?`: .", section + shared_section), (path, flag)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_relative_links_resolve(page):
    text = re.sub(r"(?s)```.*?```|`[^`]*`(?!\])", "", page.read_text(encoding="utf-8"))
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", text)
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    assert [
        page.name for page in PAGES[1:] if page.relative_to(ROOT).as_posix() not in readme
    ] == []


def test_the_graph_page_names_every_label_and_relationship():
    page = (ROOT / "docs/graph.md").read_text(encoding="utf-8")
    ownership_query = (ROOT / "cypher/read/owned.cypher").read_text()
    types = {
        name
        for group in re.findall(r"\[link:([^]]+)", ownership_query)
        for name in re.findall(r"\w+", group)
    }
    assert types > nodes.OWNED_BY_START
    assert [name for name in [*nodes.LABELS, *types] if name not in page] == []


def test_the_published_schema_accepts_the_manuals_example_and_an_export(store, tmp_path):
    schema = json.loads((ROOT / "docs/formats/records.schema.json").read_text())
    validator = jsonschema.Draft202012Validator(schema)
    example = re.search(r"(?s)```json\n(.*?)```", (ROOT / "docs/formats/native.md").read_text())[1]
    (tmp_path / "example.jsonl").write_text(example)
    store.ingest(tmp_path / "example.jsonl")
    store.export("last", tmp_path / "out.jsonl")
    for line in (example + (tmp_path / "out.jsonl").read_text()).splitlines():
        validator.validate(json.loads(line))
    assert schema["title"] == HEADER["schema"] == records.SCHEMA
    assert not validator.is_valid({"record": "call", "tool": "look"})
