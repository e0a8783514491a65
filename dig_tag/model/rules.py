"""The entry points that apply records to a graph."""

from collections.abc import Sequence

from dig_tag.errors import Rejected
from dig_tag.model import activations, calls, delivery, evidence, ids, records, tasks
from dig_tag.model.graph import Graph
from dig_tag.model.nodes import Agent, Link, Node, Run
from dig_tag.model.values import encode_value, escape_surrogates, format_caption, serialize_json

DECLARED_FORMATS = frozenset({"native", "dig-tag.v3", "dig.v2", "tag.v2"})
TITLE_LENGTH = 200


class RejectedRecord(Rejected):
    """A rejection with the index of the rejected record in `position`."""

    def __init__(self, position: int, reason: Rejected) -> None:
        super().__init__(str(reason))
        self.position = position


def build(run_id: str, lines: Sequence[records.Record]) -> Graph:
    """Apply the records in `lines`, header first, and return the graph of the run `run_id`.

    Raises `RejectedRecord` for the first record that violates a rule.
    """
    position, header = 0, lines[0]
    try:
        if not isinstance(header, records.Header):
            raise Rejected("a run's first record must be its `run` header")
        graph = Graph(create_run_node(run_id, header))
        for position in range(1, len(lines)):
            apply_record(graph, lines[position])
    except Rejected as reason:
        raise RejectedRecord(position, reason) from None
    if not header.counters:  # A writer that continues the run then need not skip each used id.
        graph.run.counters = list(map(max, graph.run.counters, graph.run.highest, strict=True))
    return graph


def create_run_node(run_id: str, header: records.Header) -> Run:
    ids.validate_name("a run id", run_id)
    if header.schema != records.SCHEMA:
        raise Rejected(f"this dig-tag reads {records.SCHEMA}, not {header.schema!r}; upgrade it")
    if conflicting_tools := records.BUILT_IN_TOOLS.intersection(header.tools or ()):
        raise Rejected(
            f"{min(conflicting_tools)!r} is a built-in tool; give the environment tool another name"
        )
    return Run(
        id=run_id,
        name=format_caption(header.title or run_id),
        format=header.format,
        title=header.title and format_caption(header.title, TITLE_LENGTH),
        project=header.project and escape_surrogates(header.project),
        conversation=header.conversation and escape_surrogates(header.conversation),
        at=header.at,
        tools=header.tools,
        flags=[escape_surrogates(flag) for flag in header.flags] or None,
        metadata=encode_value(header.metadata or None),
        counters=[header.counters.get(prefix, 0) for prefix in ids.PREFIXES.values()],
        highest=[0] * len(ids.PREFIXES),
    )


def apply_record(
    graph: Graph, record: records.Record, policy: calls.ReturnPolicy = calls.build_produced_payload
) -> Node | None:
    """Apply one record and return the node that it is about, or raise `Rejected`."""
    if isinstance(record, records.Annotation):
        return None  # The store keeps user annotations separately from the run's records.
    run, at = graph.run, _get_record_time(record)
    # `seq` follows the timestamp, so inserting a late record does not renumber later ones.
    seq = max(run.seq + 1, at or 0)
    node = _dispatch_record(graph, record, seq, policy)
    run.seq = seq
    if at is not None:
        run.at = at if run.at is None else run.at
        run.ended_at = max(run.ended_at or at, at)
    return node


def _dispatch_record(
    graph: Graph, record: records.Record, seq: int, policy: calls.ReturnPolicy
) -> Node | None:
    match record:
        case records.Call():
            return calls.apply_call(
                graph, record, seq, policy, graph.run.format not in DECLARED_FORMATS
            )
        case records.Start():
            return activations.start_activation(graph, record, seq)
        case records.End():
            return activations.end_activation(graph, record, seq)
        case records.AddAgent():
            return _add_agent(graph, record.name, seq)
        case records.Inject():
            return delivery.inject_event(graph, record, seq)
        case records.InjectTask():
            return tasks.inject_task(graph, record, seq)
        case records.AddEvidence():
            return evidence.add_evidence(graph, record, seq)
        case records.Route():
            delivery.route_event(graph, record, seq)
        case records.Outcome():
            graph.run.outcome, graph.run.score = escape_surrogates(record.outcome), record.score
            reported = [seq, record.outcome, record.score, record.detail, record.at]
            graph.run.reported = serialize_json(reported)
        case _:
            raise Rejected("a run has one `run` header")
    return None


def _get_record_time(record: records.Record) -> int | None:
    if isinstance(record, records.Inject):
        return record.event.at
    if isinstance(record, records.InjectTask):
        return record.version.at if record.version else None
    return getattr(record, "at", None)


def _add_agent(graph: Graph, name: str, seq: int) -> Agent:
    agent = graph.find_node(Agent, ids.validate_name("an agent's name", name))
    if agent is None:
        agent = Agent(id=name, name=name, seq=seq, links=[Link("HAS_AGENT", "Run", graph.run.id)])
        graph.add_node(agent)
        graph.run.agents += 1
    return agent
