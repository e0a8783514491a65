"""Reconciling edits with a library's latest state, which may differ from what their author read."""

from collections.abc import Iterable
from dataclasses import replace

from dig_tag.evolution.common.text import compute_text_similarity, make_unique_name
from dig_tag.evolution.library.items import (
    BODY_CLASSES,
    ItemBody,
    ItemEdit,
    LibraryState,
    PoolAgent,
    Rule,
    Skill,
    Team,
)
from dig_tag.evolution.library.merging import find_added_lines, merge_bodies

DUPLICATE_SIMILARITY = 0.7
MAX_ITEM_CHARACTERS = 2000
MAX_TEAM_RULE_CHARACTERS = 8000
MAX_RULES_PER_PAIR = 3
MAX_SKILLS_PER_AGENT = 12
MAX_TEAMS = 30


class EditRefused(Exception):
    """A guard refused an edit. The message is stored, so it must not quote a model's output."""


def reconcile_edits(
    state: LibraryState, edits: Iterable[ItemEdit], is_learned: bool
) -> tuple[list[ItemEdit], list[str]]:
    """Return the edits to store, and notes on the edits that were dropped.

    With `is_learned`, duplicates are merged, size limits apply and a refusal becomes a note.
    Otherwise a refusal raises EditRefused.
    """
    current, accepted, notes = state, dict[str, ItemEdit](), []
    final_team_ids: dict[str, str | None] = {}  # By proposed id; None if the team was refused.
    for edit in sorted(edits, key=lambda edit: list(BODY_CLASSES).index(edit.body.kind)):
        is_new_team = isinstance(edit.body, Team) and edit.base is None
        try:
            rebased = _rebase_edit(current, _retarget_rule(edit, final_team_ids), is_learned)
            _check_integrity(current, rebased)
            if is_learned and rebased.status == "active":
                _check_limits(current, rebased)
        except EditRefused as refusal:
            if not is_learned:
                raise
            notes.append(f"refused a {edit.body.kind} change: {refusal}")
            if is_new_team:
                final_team_ids[edit.item] = None
            continue
        if is_new_team:
            final_team_ids[edit.item] = rebased.item
        existing = current.versions.get(rebased.item)
        if existing is None or (existing.body, existing.status) != (rebased.body, rebased.status):
            stored = state.versions.get(rebased.item)
            accepted[rebased.item] = replace(rebased, base=stored.body if stored else None)
            current = current.with_edits([rebased])
        elif edit.base is None and not isinstance(edit.body, PoolAgent):
            notes.append(f"a new {edit.body.kind} only repeated {rebased.item}")
    return list(accepted.values()), notes


def find_duplicate_item(
    state: LibraryState, body: ItemBody, excluded_item: str | None = None
) -> str | None:
    """Return the id of the active item of which `body` is a near-duplicate, if there is one."""
    similarities = {
        item: _compute_body_similarity(body, other)
        for item, other in state.get_active(type(body)).items()
        if item != excluded_item and other.scope == body.scope
    }
    closest = max(similarities, key=similarities.__getitem__, default=None)
    return closest if closest and similarities[closest] >= DUPLICATE_SIMILARITY else None


def _compute_body_similarity(first: ItemBody, second: ItemBody) -> float:
    if isinstance(first, Team) and isinstance(second, Team):
        shared_members = {*first.members} & {*second.members}
        roster_overlap = len(shared_members) / len({*first.members, *second.members})
        text_similarity = compute_text_similarity(first.description, second.description)
        return 0.7 * text_similarity + 0.3 * roster_overlap
    if isinstance(first, Rule) and isinstance(second, Rule):
        full_texts = (f"{rule.trigger} {rule.instruction}" for rule in (first, second))
        return max(
            compute_text_similarity(*full_texts),
            compute_text_similarity(first.instruction, second.instruction),
        )
    if isinstance(first, Skill) and isinstance(second, Skill):
        return max(
            compute_text_similarity(first.procedure, second.procedure),
            compute_text_similarity(first.description, second.description),
        )
    return 0


def _retarget_rule(edit: ItemEdit, final_team_ids: dict[str, str | None]) -> ItemEdit:
    """Move a rule of a new team to the team that it was renamed to or merged into."""
    if not isinstance(edit.body, Rule) or edit.body.team not in final_team_ids:
        return edit
    if (team := final_team_ids[edit.body.team]) is None:
        raise EditRefused("its team was not admitted")
    item = edit.item if team == edit.body.team else f"{team}/{edit.item.rpartition('/')[2]}"
    return replace(edit, item=item, body=edit.body.model_copy(update={"team": team}))


def _rebase_edit(state: LibraryState, edit: ItemEdit, is_learned: bool) -> ItemEdit:
    if edit.base is not None:
        latest = state.get_version(edit.item)
        if is_learned and latest.status == "retired":
            raise EditRefused(f"{edit.item} has been retired")
        return replace(edit, body=merge_bodies(edit.base, latest.body, edit.body))
    existing = state.get_active(type(edit.body)).get(edit.item)
    if is_learned and isinstance(existing, PoolAgent):
        return replace(edit, body=existing)
    duplicate = edit.item if isinstance(existing, Skill) else find_duplicate_item(state, edit.body)
    if is_learned and duplicate:
        merged = merge_bodies(None, state.get_version(duplicate).body, edit.body)
        return replace(edit, item=duplicate, body=merged)
    if isinstance(edit.body, PoolAgent) and edit.item in state.versions:
        raise EditRefused(f"the name {edit.item} is taken")
    return replace(edit, item=make_unique_name(edit.item, state.versions))


def _check_integrity(state: LibraryState, edit: ItemEdit) -> None:
    body, latest = edit.body, state.versions.get(edit.item)
    if latest and latest.body.scope != body.scope:
        fields = ", ".join(body.immutable_fields)
        raise EditRefused(f"a {body.kind} keeps its {fields}; add a new one instead")
    if edit.status == "retired" and edit.item in state.pool.reserved_agents:
        raise EditRefused(f"every run needs {edit.item}; edit it instead")
    classes_by_item = {item: type(version.body) for item, version in state.versions.items()}
    for agent in body.referenced_agents:
        if classes_by_item.get(agent) is not PoolAgent:
            raise EditRefused(f"there is no agent {agent}")
    if isinstance(body, Rule) and classes_by_item.get(body.team) is not Team:
        raise EditRefused(f"there is no team {body.team}")
    if isinstance(body, Team) and {*state.pool.reserved_agents} & {*body.members}:
        raise EditRefused("the chairman and the answer agent are on no roster")


def _check_limits(state: LibraryState, edit: ItemEdit) -> None:
    """A quantity that an import or a manual edit put over its limit may not increase."""
    body, latest = edit.body, state.versions.get(edit.item)
    if (
        latest
        and (duplicate := find_duplicate_item(state, body, edit.item))
        and not find_duplicate_item(state, latest.body, edit.item)
    ):
        raise EditRefused(f"it would make {edit.item} a near-duplicate of {duplicate}")
    if isinstance(body, Rule) and body.team not in state.get_active(Team):
        raise EditRefused(f"its team {body.team} has been retired")
    usage_before = _measure_usage(state, edit)
    for unit, (usage, limit) in _measure_usage(state.with_edits([edit]), edit).items():
        if usage > max(limit, usage_before[unit][0]):
            raise EditRefused(f"the budget is {limit} {unit}")


def _measure_usage(state: LibraryState, edit: ItemEdit) -> dict[str, tuple[int, int]]:
    """Return the usage and the limit of each quantity that `edit` affects, by unit."""
    body, latest = edit.body, state.versions.get(edit.item)
    item_size = _count_characters(latest.body) if latest else 0
    usage = {f"characters for one {body.kind}": (item_size, MAX_ITEM_CHARACTERS)}
    count_in_scope = sum(peer.scope == body.scope for peer in state.get_active(type(body)).values())
    if isinstance(body, Rule):
        rules_size = sum(map(_count_characters, state.get_active(Rule, team=body.team).values()))
        usage["characters for a team's rules"] = rules_size, MAX_TEAM_RULE_CHARACTERS
        usage["rules for a pair"] = count_in_scope, MAX_RULES_PER_PAIR
    elif isinstance(body, Skill):
        usage["skills for an agent"] = count_in_scope, MAX_SKILLS_PER_AGENT
    elif isinstance(body, Team):
        usage["teams"] = count_in_scope, MAX_TEAMS
    return usage


def _count_characters(body: ItemBody) -> int:
    if isinstance(body, PoolAgent):
        return sum(map(len, [*body.notes, body.profile]))
    return sum(map(len, find_added_lines(None, body)))
