"""Reading and formatting a pool: a library as a directory, in the layout of EvoTeam's authors."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from dig_tag.errors import BadInput
from dig_tag.evolution.common.documents import (
    format_yaml,
    parse_yaml,
    read_json,
    read_text,
    read_yaml,
)
from dig_tag.evolution.common.validation import JsonObject, validate_input
from dig_tag.evolution.library.items import (
    NAME_PATTERN,
    ItemBody,
    ItemEdit,
    LibraryState,
    PoolAgent,
    PoolSettings,
    Rule,
    Skill,
    Team,
)
from dig_tag.model.values import serialize_json

_AGENT_KEYS = {
    "role",
    "description",
    "profile",
    "tools",
    "tool_budgets",
    "max_steps",
    "max_tokens",
    "temperature",
}
_RULE_KEYS_BY_FIELD = {
    "sender": "from_agent",
    "recipient": "to_agent",
    "trigger": "trigger_description",
    "instruction": "instruction",
    "verification": "verification",
    "fallback": "fallback",
}
_SKILL_FILE = re.compile(r"---[ \t]*\n(.*?)\n---[ \t]*(?:\n|$)(.*)", re.DOTALL)
_PROFILES_PATH = "evolution/teammate_profiles.yaml"
_NOTES_PATH = "evolution/prompt_patches.md"
_TEMPLATES_SCHEMA_VERSION = 2
_RULES_SCHEMA_VERSION = 3


# Reading


def read_pool(directory: Path) -> tuple[PoolSettings, list[ItemEdit]]:
    """Read the current version of each item. The pool's history and task ids are not imported."""
    pool = _read_settings(directory)
    config_paths = sorted(directory.glob("*/config.yaml"))
    edits = [edit for path in config_paths for edit in _read_agent(path.parent)]
    for agent in {*pool.reserved_agents} - {edit.item for edit in edits}:
        raise BadInput(f"{directory}: pool.yaml names {agent}, but {agent}/config.yaml is missing")
    path = directory / "templates.json"
    try:
        teams = dict(_read_teams(path, pool))
        edits += teams.values()
        edits += _read_rules(path := directory / "handoff_rules.json", teams)
    except (KeyError, TypeError, AttributeError) as error:
        raise BadInput(f"{path}: a field is missing or of the wrong type ({error})") from None
    return pool, edits


def _read_settings(directory: Path) -> PoolSettings:
    if not (path := directory / "pool.yaml").is_file():
        raise BadInput(f"{directory} is not a pool: it has no pool.yaml")
    config = _read_yaml_mapping(path)
    settings = config.get("settings") or {}
    fields = {
        "chairman": config.get("chairman"),
        "settings": settings,
        "constitution": _read_optional_text(directory / "constitution.md"),
        "answer_agent": (isinstance(settings, dict) and settings.get("answer_agent")) or None,
    }
    return validate_input(PoolSettings, fields, str(path))


def _read_agent(directory: Path) -> Iterator[ItemEdit]:
    """Yield the agent in `directory`, and then its skills."""
    config = _read_yaml_mapping(config_path := directory / "config.yaml")
    name = _validate_name(directory.name, directory)
    fields = {key: v for key, v in config.items() if key in _AGENT_KEYS and v is not None}
    imported = {key: v for key, v in config.items() if key not in (*_AGENT_KEYS, "name", "skills")}
    if (directory / _PROFILES_PATH).is_file():
        imported["teammate_profiles"] = read_yaml(directory / _PROFILES_PATH)
    bullets = re.split(r"(?m)^[-*] +", _read_optional_text(directory / _NOTES_PATH))[1:]
    fields |= {"notes": [" ".join(bullet.split()) for bullet in bullets], "imported": imported}
    fields["prompt"] = _read_optional_text(directory / "prompt.md")
    yield _create_edit(name, validate_input(PoolAgent, {"tools": []} | fields, str(config_path)))
    for path in sorted(directory.glob("skills/*/SKILL.md")):
        skill = _read_skill(path, name)
        yield _create_edit(f"{name}/{_validate_name(path.parent.name, path)}", skill)


def _read_skill(path: Path, agent: str) -> Skill:
    match = _SKILL_FILE.match(read_text(path))
    front_matter = match and parse_yaml(match[1], str(path))
    if not match or not isinstance(front_matter, dict):
        raise BadInput(f"{path}: the file must begin with front matter between two lines of ---")
    metadata = front_matter.get("metadata")
    metadata_trigger = isinstance(metadata, dict) and metadata.get("trigger")
    fields = {
        "agent": agent,
        "description": front_matter.get("description"),
        "procedure": match[2],
        "trigger": _convert_to_text(front_matter.get("trigger") or metadata_trigger),
    }
    return validate_input(Skill, fields, str(path))


def _read_teams(path: Path, pool: PoolSettings) -> Iterator[tuple[str, ItemEdit]]:
    """Yield each team's handoff family id and its edit."""
    data = _read_versioned_json(path, _TEMPLATES_SCHEMA_VERSION)
    templates = {template["template_id"]: template for template in data.get("templates", ())}
    for family in data.get("families", ()):
        template = templates[family["current_template_id"]]
        name = _validate_name(family["family_id"], path)
        agents = (member["agent_id"] for member in template["members"])
        members = [agent for agent in agents if agent not in pool.reserved_agents]
        fields = {"description": family["description"], "members": members}
        team = validate_input(Team, fields, f"{path}: {name}")
        family_id = family.get("handoff_family_id") or f"hf_{name}"
        yield family_id, _create_edit(name, team, template.get("status"))


def _read_rules(path: Path, teams: dict[str, ItemEdit]) -> Iterator[ItemEdit]:
    data = _read_versioned_json(path, _RULES_SCHEMA_VERSION)
    teams_by_family = {family_id: team for team, family_id in data.get("bindings", {}).items()}
    teams_by_family |= {family_id: edit.item for family_id, edit in teams.items()}
    for entry in data.get("rules", ()):
        name = _validate_name(entry["rule_id"].rpartition("/")[2], path)
        if (team := teams_by_family.get(entry["handoff_family_id"])) is None:
            raise BadInput(f"{path}: rule {name} belongs to no team in templates.json")
        schema = entry.get("payload_schema") or {}
        imported = {
            "payload_schema": schema if any(schema.values()) else None,
            "context_notes": entry.get("context_notes"),
        }
        fields: JsonObject = {
            **{field: _convert_to_text(entry.get(k)) for field, k in _RULE_KEYS_BY_FIELD.items()},
            "team": team,
            "fields": _list_payload_fields(schema),
            "evidence": entry.get("required_evidence") or [],
            "imported": {key: value for key, value in imported.items() if value},
        }
        rule = validate_input(Rule, fields, f"{path}: {name}")
        yield _create_edit(f"{team}/{name}", rule, entry.get("status"))


def _list_payload_fields(schema: JsonObject) -> list[str]:
    """`payload_schema` is free-form: either JSON Schema, or a mapping whose keys are the fields."""
    if isinstance(schema.get("properties"), dict):
        return list(schema["required" if "required" in schema else "properties"])
    return list(schema)


def _create_edit(item: str, body: ItemBody, status: str | None = None) -> ItemEdit:
    return ItemEdit(item, body, "Imported.", status="retired" if status == "retired" else "active")


def _convert_to_text(value: Any) -> str:
    return value if isinstance(value, str) else serialize_json(value) if value else ""


def _validate_name(name: str, path: Path) -> str:
    if not re.fullmatch(NAME_PATTERN, name):
        raise BadInput(f"{path}: {name!r} must be up to 100 letters, digits, - _ and dots")
    return name


def _read_optional_text(path: Path) -> str:
    return read_text(path) if path.is_file() else ""


def _read_yaml_mapping(path: Path) -> JsonObject:
    if not isinstance(data := read_yaml(path), dict):
        raise BadInput(f"{path}: the file must hold a YAML mapping")
    return data


def _read_versioned_json(path: Path, schema_version: int) -> JsonObject:
    data: JsonObject = (read_json(path) if path.is_file() else None) or {}
    if data.get("schema_version", schema_version) != schema_version:
        raise BadInput(f"{path}: only schema_version {schema_version} is supported")
    return data


# Formatting


def format_pool_files(state: LibraryState, history: list[JsonObject]) -> Iterator[tuple[str, str]]:
    """Yield each file's relative path and text. `history` is the result of `Library.history()`."""
    pool, agents, teams = state.pool, state.get_active(PoolAgent), state.get_active(Team)
    settings = pool.settings | ({"answer_agent": pool.answer_agent} if pool.answer_agent else {})
    yield "pool.yaml", format_yaml({"chairman": pool.chairman, "settings": settings})
    yield "constitution.md", pool.constitution + "\n"
    for name, agent in agents.items():
        for path, text in _format_agent_files(state, name, agent):
            yield f"{name}/{path}", text
    histories: dict[str, list[JsonObject]] = {item: [] for item in state.versions}
    for row in history:
        if row["item"] in histories and row["version"] <= state.get_version(row["item"]).number:
            histories[row["item"]].append(row)
    team_entries = [_build_team_entries(team, histories[team], agents) for team in teams]
    templates = {
        "schema_version": _TEMPLATES_SCHEMA_VERSION,
        "families": [family for family, _ in team_entries],
        "templates": [template for _, template in team_entries],
    }
    yield "templates.json", _format_json(templates)
    handoff_rules = {
        "schema_version": _RULES_SCHEMA_VERSION,
        "bindings": {team: f"hf_{team}" for team in teams},
        "rules": [
            _build_rule_entry(item, rule, histories[item])
            for item, version in state.versions.items()
            if isinstance(rule := version.body, Rule)
            and rule.team in teams
            and {rule.sender, rule.recipient} <= agents.keys()
        ],
    }
    yield "handoff_rules.json", _format_json(handoff_rules)


def format_skill_file(front_matter: JsonObject, procedure: str) -> str:
    return f"---\n{format_yaml(front_matter)}---\n\n{procedure}\n"


def _format_agent_files(
    state: LibraryState, name: str, agent: PoolAgent
) -> Iterator[tuple[str, str]]:
    skills = {
        item.rpartition("/")[2]: skill
        for item, skill in state.get_active(Skill, agent=name).items()
    }
    imported = {key: value for key, value in agent.imported.items() if key != "teammate_profiles"}
    config = {key: value for key, value in agent if key in _AGENT_KEYS and value not in (None, "")}
    yield "config.yaml", format_yaml({"name": name} | config | imported | {"skills": [*skills]})
    yield "prompt.md", agent.prompt + "\n"
    yield _NOTES_PATH, "".join(f"- {note}\n" for note in agent.notes)
    if "teammate_profiles" in agent.imported:
        yield _PROFILES_PATH, format_yaml(agent.imported["teammate_profiles"])
    for skill_name, skill in skills.items():
        fields = {"name": skill_name, "description": skill.description, "trigger": skill.trigger}
        yield f"skills/{skill_name}/SKILL.md", format_skill_file(fields, skill.procedure)


def _build_team_entries(
    name: str, history: list[JsonObject], agents: dict[str, PoolAgent]
) -> tuple[JsonObject, JsonObject]:
    """Return the team's entries in `families` and in `templates`."""

    def list_members(row: JsonObject) -> list[JsonObject]:
        members = (member for member in row["body"]["members"] if member in agents)
        return [{"agent_id": member, "role": agents[member].role} for member in members]

    latest, template_id = history[-1], f"tpl_{name}"
    timestamps = {"created_at": history[0]["at"], "updated_at": latest["at"]}
    family: JsonObject = {
        "family_id": name,
        "description": latest["body"]["description"],
        "current_template_id": template_id,
        "handoff_family_id": f"hf_{name}",
    }
    template: JsonObject = {
        "template_id": template_id,
        "family_id": name,
        "members": list_members(latest),
        **_build_history_fields(history),
        "successful_task_ids": [],
        "failed_task_ids": [],
        "task_member_evidence": {},
    }
    for entry, row in zip(template["version_history"], history, strict=True):
        entry |= {"members": list_members(row), "family_description": row["body"]["description"]}
    return family | timestamps, template | timestamps


def _build_rule_entry(item: str, rule: Rule, history: list[JsonObject]) -> JsonObject:
    schema = rule.imported.get("payload_schema") or {}
    if _list_payload_fields(schema) != rule.fields:
        schema = dict.fromkeys(rule.fields, "")
    return {
        "rule_id": item,
        "handoff_family_id": f"hf_{rule.team}",
        **{key: getattr(rule, field) for field, key in _RULE_KEYS_BY_FIELD.items()},
        "payload_schema": schema,
        "required_evidence": rule.evidence,
        "failure_evidence": [],
        "context_notes": rule.imported.get("context_notes", ""),
        **_build_history_fields(history),
    }


def _build_history_fields(history: list[JsonObject]) -> JsonObject:
    return {
        "version": history[-1]["version"],
        "status": history[-1]["status"],
        "evidence_task_ids": list(dict.fromkeys(row["run"] for row in history if row["run"])),
        "version_history": [
            {
                "version": row["version"],
                "task_id": row["run"],
                "reason": row["reason"],
                "changed_at": row["at"],
            }
            for row in history
        ],
    }


def _format_json(data: JsonObject) -> str:
    return json.dumps(data, indent=2, default=lambda timestamp: timestamp.isoformat()) + "\n"
