"""Exporting a library as Agent Skills directories, a team's brief, or a pool."""

import os
import re
import tempfile
import unicodedata
from collections.abc import Iterable, Iterator
from pathlib import Path

from dig_tag.errors import BadInput, DigTagError, NotFound
from dig_tag.evolution.common.text import make_slug, make_unique_name
from dig_tag.evolution.library.items import LibraryState, PoolAgent, Rule, Skill, Team
from dig_tag.evolution.library.pool_format import format_pool_files, format_skill_file
from dig_tag.files import open_output_file
from dig_tag.model.values import escape_surrogates, format_caption
from dig_tag.store.database import Row

MAX_DESCRIPTION_CHARACTERS = 1024  # The limit in the Agent Skills standard.


def export_pool(state: LibraryState, history: list[Row], directory: Path) -> None:
    _write_directory(directory, format_pool_files(state, history))


def export_skills(state: LibraryState, directory: Path) -> None:
    if not state.get_active(Skill):
        raise NotFound(f"library {state.library!r} has no skills yet")
    _write_directory(directory, _format_skill_files(state))


def export_brief(state: LibraryState, team: str | None, path: Path) -> None:
    if team not in (teams := state.get_active(Team)):
        raise NotFound(f"name an active team with --team: {', '.join(teams) or 'there is none'}")
    with open_output_file(path) as file:
        file.write(escape_surrogates(_format_brief(state, team)).encode())


def _format_skill_files(state: LibraryState) -> Iterator[tuple[str, str]]:
    names: list[str] = []
    for item, skill in state.get_active(Skill).items():
        name = make_unique_name(make_slug(unicodedata.normalize("NFKC", item), "skill"), names)
        names.append(name)
        # An agent sees only the description before it loads a skill, so it includes the trigger.
        description = format_caption(
            f"{skill.description} {skill.trigger}", MAX_DESCRIPTION_CHARACTERS
        )
        metadata = {"agent": skill.agent, "version": str(state.get_version(item).number)}
        if skill.trigger:
            metadata["trigger"] = skill.trigger
        front_matter = {
            "name": name,
            "description": _sanitize_front_matter(description),
            "metadata": {key: _sanitize_front_matter(value) for key, value in metadata.items()},
        }
        yield f"{name}/SKILL.md", format_skill_file(front_matter, skill.procedure)


def _format_brief(state: LibraryState, name: str) -> str:
    team, agents = state.get_active(Team)[name], state.get_active(PoolAgent)
    lines = [f"# Team {name}", "", _escape_markdown(team.description), "", "## Members", ""]
    for member in (member for member in team.members if member in agents):
        agent = agents[member]
        lines.append(f"- **{member}**: {_escape_markdown(agent.description or agent.role)}")
        lines += [f"  - {_escape_markdown(note)}" for note in agent.notes]
        for item, skill in state.get_active(Skill, agent=member).items():
            lines.append(f"  - Skill `{item}`: {_escape_markdown(skill.description)}")
    for rule in state.get_active(Rule, team=name).values():
        parts = {
            "When": rule.trigger,
            "Do": rule.instruction,
            "Include": ", ".join(rule.fields),
            "Evidence": "; ".join(rule.evidence),
            "The recipient checks": rule.verification,
            "If that cannot be done": rule.fallback,
        }
        lines += ["", f"## From {rule.sender} to {rule.recipient}", ""]
        lines += [f"- **{key}:** {_escape_markdown(text)}" for key, text in parts.items() if text]
    return "\n".join(lines) + "\n"


def _escape_markdown(text: str) -> str:
    return re.sub(r"([\\<\[]|^#)", r"\\\1", " ".join(text.split()))


def _sanitize_front_matter(text: str) -> str:
    """The reference parser ends the front matter at the first `---`, even inside a value."""
    return re.sub(r"-{3,}", "--", "".join(c for c in " ".join(text.split()) if c.isprintable()))


def _write_directory(directory: Path, files: Iterable[tuple[str, str]]) -> None:
    """Atomically create `directory` from relative paths and texts, accessible only to its owner."""
    directory = directory.resolve()
    if directory.exists() and (not directory.is_dir() or any(directory.iterdir())):
        raise BadInput(f"{directory} is not empty; name a new directory")
    try:
        _create_parent_directories(directory)
        prefix = f".{directory.name}."
        with tempfile.TemporaryDirectory(dir=directory.parent, prefix=prefix) as temporary:
            staging_directory = Path(temporary, "new")
            for relative_path, text in files:
                _create_parent_directories(path := staging_directory / relative_path)
                descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600)
                with os.fdopen(descriptor, "w", encoding="utf-8") as file:
                    file.write(escape_surrogates(text))
            staging_directory.replace(directory)
    except OSError as error:
        raise DigTagError(f"cannot write {directory}: {error.strerror}") from None


def _create_parent_directories(path: Path) -> None:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True, parent_mode=0o700)
