import json
import os

import pytest
import skills_ref

from dig_tag import BadInput, Rejected
from tests.evolution.scripted_models import create_scripted_model

RULE = {
    "rule_id": "hr_1",
    "handoff_family_id": "hf_fam_1",
    "from_agent": "web_agent",
    "to_agent": "lead",
    "status": "active",
    "trigger_description": "Found.",
    "instruction": "Cite it.",
    "payload_schema": {"url": "where it was found"},
    "required_evidence": ["a quotation"],
    "context_notes": "Seen twice.",
}
POOL = {
    "pool.yaml": "chairman: lead\nsettings: {answer_agent: closer, max_seconds: 60}",
    "lead/config.yaml": "name: lead\nrole: Chair",
    "closer/config.yaml": "name: closer",
    "web_agent/config.yaml": "model: big\ntools: [search]\ntool_budgets: {search: 2}",
    "web_agent/prompt.md": "Browse.\nThen report.",
    "web_agent/evolution/prompt_patches.md": "# Notes\n- Be brief.\n- Cite\n  sources.",
    "web_agent/evolution/teammate_profiles.yaml": "lead: {reliability: high}",
    "web_agent/skills/Deep_Search/SKILL.md": "---\ndescription: Dig.\ntrigger: Stuck.\n---\nGo.",
    "templates.json": json.dumps(
        {
            "schema_version": 2,
            "families": [
                {"family_id": "fam_1", "description": "Solo.", "current_template_id": "t"}
            ],
            "templates": [{"template_id": "t", "members": [{"agent_id": "web_agent"}]}],
        }
    ),
    "handoff_rules.json": json.dumps({"schema_version": 3, "rules": [RULE]}),
}


def write_files(directory, files):
    for name, text in files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_text(text, encoding="utf-8-sig", newline="\r\n")
    return directory


def test_a_pool_is_imported_used_and_exported(store, tmp_path):
    library, reimported = store.library(), store.library("reimported")
    library.init(write_files(tmp_path / "in", POOL))
    agent = library.read_version("web_agent").body
    assert (agent.prompt, agent.notes) == ("Browse.\nThen report.", ["Be brief.", "Cite sources."])
    assert library.read_version("fam_1/hr_1").body.fields == ["url"]

    library.export(tmp_path / "out")
    [rule] = json.loads((tmp_path / "out/handoff_rules.json").read_text())["rules"]
    assert (RULE | {"rule_id": "fam_1/hr_1"}).items() <= rule.items()
    reimported.init(tmp_path / "out")
    assert (reimported.items(), reimported.read_state().pool) == (
        library.items(),
        library.read_state().pool,
    )
    with pytest.raises(BadInput, match="not empty"):
        library.export(tmp_path / "in")

    draft = "finish", {"answer": "draft"}
    model = create_scripted_model(
        assign=draft, finish=lambda prompt, results: {"answer": prompt["draft"].upper()}
    )
    assert store.evolver(model, live=False).solve("Well?").answer == "DRAFT"


@pytest.mark.parametrize(
    ("invalid_files", "message"),
    [
        ({"pool.yaml": "chairman: ["}, "pool.yaml: invalid YAML"),
        ({"pool.yaml": "chairman: nobody"}, "nobody/config.yaml is missing"),
        ({"templates.json": '{"families": [{}]}'}, "templates.json: a field"),
        ({"web_agent/skills/s/SKILL.md": "no front matter"}, "SKILL.md"),
        ({"handoff_rules.json": json.dumps({"rules": [RULE | {"to_agent": "x"}]})}, "no agent x"),
    ],
)
def test_an_invalid_pool_creates_no_library(store, tmp_path, invalid_files, message):
    with pytest.raises((BadInput, Rejected), match=message):
        store.library().init(write_files(tmp_path, POOL | invalid_files))
    assert not store.library().is_initialized()


def test_skills_pass_the_standards_validator_and_a_brief_has_the_rules(library, tmp_path):
    fields = {"agent": "verifier", "description": "yes: --- [a] " * 200, "trigger": "# no\n{x}"}
    library.add("skill", "Odd_Name." + "x" * 80, fields | {"procedure": "---\nStep."})
    library.export(tmp_path / "skills", "skills")
    assert [skills_ref.validate(path) for path in (tmp_path / "skills").iterdir()] == [[], []]
    library.edit("pair/cite", {"fallback": "<script>"})
    library.export(tmp_path / "team.md", "brief", team="pair")
    brief = (tmp_path / "team.md").read_text()
    assert "## From researcher to verifier" in brief
    assert "Name the page." in brief
    assert r"\<script>" in brief


@pytest.fixture
def zero_umask():
    previous_umask = os.umask(0)
    yield
    os.umask(previous_umask)


@pytest.mark.usefixtures("zero_umask")
def test_only_the_owner_can_access_exported_files_and_directories(library, tmp_path):
    (tmp_path / "existing").mkdir(mode=0o755)
    library.export(tmp_path / "existing", "skills")
    library.export(tmp_path / "new/parent/pool")
    library.export(tmp_path / "team.md", "brief", team="pair")
    library.report(tmp_path / "report.html")
    paths = list(tmp_path.rglob("*"))
    assert [path.name for path in paths].count("SKILL.md") == 2
    modes = {path: path.stat().st_mode & 0o777 for path in paths}
    assert modes == {path: 0o700 if path.is_dir() else 0o600 for path in paths}
