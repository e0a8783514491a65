"""Infers deliveries in an ADK session, where agents read a shared history and send nothing.

Each speaker receives only the last message on its branch. Earlier messages are ancestors of that
one, so the graph stays linear in size. Parallel branches receive nothing from each other, and the
agent after them receives the last message of each.
"""

from dig_tag.loaders.conversations.message import ChatMessage, ContextKey

type BranchPath = tuple[str, ...]
type BranchHeads = dict[BranchPath, list[ChatMessage]]


def route_by_branch(
    messages: list[ChatMessage], branch_names: dict[ChatMessage, str]
) -> list[ChatMessage]:
    """Set the recipients of `messages`, and return them with the inferred workflow messages."""
    routed: list[ChatMessage] = []
    heads: BranchHeads = {}
    for message in messages:
        if message.is_private or message.parent_call_id:
            routed.append(message)
            continue
        if message.origin:
            # A prompt adds to the history that the next speaker reads.
            heads[()] = _consume_heads(heads, ())
            heads[()].append(message)
        else:
            name, speaker = branch_names.get(message, ""), message.context_key
            branch = tuple(name.split(".")) if name else ()
            inherited = _find_nearest_heads(heads, branch)
            target = _find_handoff_target(inherited[-1]) if inherited else None
            if target and speaker not in (target, inherited[-1].context_key):
                inherited[-1] = _create_workflow_message(inherited[-1], target, message)
                routed.append(inherited[-1])
            for head in _consume_heads(heads, branch):
                if head.context_key != speaker and speaker != _find_handoff_target(head):
                    head.recipients.setdefault(speaker, "message")
            heads[branch] = [message]
        routed.append(message)
    return routed


def _consume_heads(heads: BranchHeads, branch: BranchPath) -> list[ChatMessage]:
    """Pop the heads of the descendants of `branch`. If it has none, return the nearest heads."""
    depth = len(branch)
    descendants = [path for path in heads if len(path) > depth and path[:depth] == branch]
    if descendants:
        return [message for path in descendants for message in heads.pop(path)]
    return _find_nearest_heads(heads, branch)


def _find_nearest_heads(heads: BranchHeads, branch: BranchPath) -> list[ChatMessage]:
    prefixes = (branch[:length] for length in range(len(branch), -1, -1))
    return next((heads[path] for path in prefixes if path in heads), [])


def _find_handoff_target(message: ChatMessage) -> ContextKey | None:
    for recipients in (message.recipients, *(call.recipients for call in message.tool_calls)):
        for key, kind in recipients.items():
            if kind == "handoff":
                return key
    return None


def _create_workflow_message(
    handoff: ChatMessage, target: ContextKey, next_message: ChatMessage
) -> ChatMessage:
    """Represent a workflow agent, which is the target of a handoff but writes no event."""
    return ChatMessage(
        f"{handoff.id}/workflow",
        None,
        target.agent,
        extra_payload={"handed_over_by": handoff.agent},
        call_kind="send",
        tool="message",
        at=next_message.at,
        inferred=True,
    )
