"""The W3C PROV-JSON export. It is written directly, which is five times faster than with `prov`."""

import math
from collections import defaultdict
from functools import lru_cache
from itertools import count
from typing import IO, Any
from urllib.parse import quote

from dig_tag.exports.properties import flatten_properties, get_node_properties
from dig_tag.model.edges import GraphEdge, iter_edges
from dig_tag.model.graph import Graph
from dig_tag.model.nodes import Activation, Call, Node, TaskAction, TaskVersion
from dig_tag.model.values import serialize_json

_ACTIVITY_LABELS = frozenset({"Run", "Activation", "Call", "TaskAction"})
_TIME_ATTRIBUTES = {"at": "prov:startTime", "ended_at": "prov:endTime"}
_RELATION_ROLES = {
    "actedOnBehalfOf": ("prov:delegate", "prov:responsible"),
    "specializationOf": ("prov:specificEntity", "prov:generalEntity"),
    "used": ("prov:activity", "prov:entity"),
    "wasAssociatedWith": ("prov:activity", "prov:agent"),
    "wasDerivedFrom": ("prov:generatedEntity", "prov:usedEntity", "prov:activity"),
    "wasGeneratedBy": ("prov:entity", "prov:activity"),
    "wasInfluencedBy": ("prov:influencee", "prov:influencer"),
    "wasInformedBy": ("prov:informed", "prov:informant"),
    "wasStartedBy": ("prov:activity", "prov:starter"),
}


def write_prov_json(graph: Graph, file: IO[bytes]) -> None:
    run_id = quote(graph.run.id, safe="")
    prefixes = {"dig": "urn:dig-tag:terms:", "run": f"urn:dig-tag:run:{run_id}:"}
    file.write(f'{{"prefix":{serialize_json(prefixes)}'.encode())
    for section, members in _ProvDocument(graph).sections.items():
        file.write(f',\n"{section}":{{{",".join(members)}}}'.encode())
    file.write(b"}\n")


class _ProvDocument:
    def __init__(self, graph: Graph) -> None:
        self.graph, self._relation_ids = graph, count(1)
        self.sections: dict[str, list[str]] = defaultdict(list)  # Encoded JSON members.
        self._attaching_calls: dict[str, list[Call]] = defaultdict(list)
        for node in graph.nodes.values():
            self._add_node(node)
        for edge in iter_edges(graph):
            self._add_edge(edge)
        for action in graph.list_nodes(TaskAction):
            self._add_derivations(action)
        for evidence, calls in self._attaching_calls.items():
            # PROV allows one generation per entity, so later calls are recorded as usages.
            first_call, *later_calls = sorted(calls, key=lambda call: call.seq)
            self._add_relation(
                "wasGeneratedBy",
                _format_qualified_name("Evidence", evidence),
                _format_qualified_name("Call", first_call.id),
            )
            for call in later_calls:
                self._add_relation(
                    "used",
                    _format_qualified_name("Call", call.id),
                    _format_qualified_name("Evidence", evidence),
                )

    def _add_member(self, section: str, name: str, attributes: dict[str, Any]) -> None:
        self.sections[section].append(f'"{name}":{serialize_json(attributes)}')

    def _add_relation(self, relation: str, *names: str, prov_type: str | None = None) -> None:
        attributes: dict[str, Any] = dict(zip(_RELATION_ROLES[relation], names, strict=True))
        if prov_type:
            attributes["prov:type"] = _encode_qname(prov_type)
        self._add_member(relation, f"_:id{next(self._relation_ids)}", attributes)

    def _add_node(self, node: Node) -> None:
        label, values = type(node).__name__, flatten_properties(get_node_properties(node))
        section, prov_type = "entity", _encode_qname(f"dig:{label}")
        attributes = {"prov:type": prov_type, "prov:label": values.pop("name")}
        if label in _ACTIVITY_LABELS:
            section = "activity"
            attributes |= {
                attribute: values.pop(field).isoformat()
                for field, attribute in _TIME_ATTRIBUTES.items()
                if field in values
            }
        elif label == "Agent":
            section, attributes["prov:type"] = (
                "agent",
                [prov_type, _encode_qname("prov:SoftwareAgent")],
            )
        attributes |= {f"dig:{key}": _encode_literal(value) for key, value in values.items()}
        self._add_member(section, _format_qualified_name(label, node.id), attributes)

    def _add_edge(self, edge: GraphEdge) -> None:
        add_relation, start, end = (
            self._add_relation,
            _format_qualified_name(*edge.start),
            _format_qualified_name(*edge.end),
        )
        prov_type = f"dig:{edge.type}"
        match edge.type, edge.start[0]:
            case "HAS_AGENT", _:
                add_relation("wasAssociatedWith", start, end)
            case "RAN", _:
                add_relation("wasAssociatedWith", end, start)
            case "MADE", _:
                add_relation("wasStartedBy", end, start)
                agent = self.graph.get_node(Activation, edge.start[1]).agent
                add_relation("wasAssociatedWith", end, _format_qualified_name("Agent", agent))
            case "PERFORMED", _:
                add_relation("wasStartedBy", end, start)
            case "RETURNED" | "PRODUCED", _:
                add_relation("wasGeneratedBy", end, start)
            case ("INPUT_TO" | "CONSUMED_BY", _) | ("PRECEDES", "Event"):
                add_relation("used", end, start, prov_type=prov_type)
            case "SENT" | "READ" | "CLOSED", _:
                add_relation("used", start, end, prov_type=prov_type)
            case "PRECEDES", _:
                add_relation("wasInformedBy", end, start)
            case "CONTINUES", _:
                add_relation("wasInformedBy", start, end, prov_type=prov_type)
            case "HAS_VERSION", _:
                add_relation("specializationOf", end, start)
            case "ABOUT", _:
                add_relation("wasInfluencedBy", start, end, prov_type=prov_type)
            case "DELIVERED_TO", _:
                add_relation("wasInfluencedBy", end, start, prov_type=prov_type)
            case "ATTACHED", _:
                self._attaching_calls[edge.end[1]].append(self.graph.get_node(Call, edge.start[1]))
            case "WROTE", _:
                written_name = _format_qualified_name("Resource", edge.end[1], edge.start[1])
                self._add_member("entity", written_name, {"prov:label": edge.end[1]})
                add_relation("specializationOf", written_name, end)
                add_relation("wasGeneratedBy", written_name, start)
            case "SENT_TO", _ if edge.properties["delegations"]:
                add_relation("actedOnBehalfOf", end, start)

    def _add_derivations(self, action: TaskAction) -> None:
        for output_id in action.outputs:
            for input_id in action.inputs:
                is_revision = (
                    len({self.graph.get_node(TaskVersion, id).task for id in (output_id, input_id)})
                    == 1
                )
                self._add_relation(
                    "wasDerivedFrom",
                    _format_qualified_name("TaskVersion", output_id),
                    _format_qualified_name("TaskVersion", input_id),
                    _format_qualified_name("TaskAction", action.id),
                    prov_type="prov:Revision" if is_revision else None,
                )


@lru_cache(maxsize=4096)
def _format_qualified_name(label: str, *ids: str) -> str:
    return "/".join([f"run:{label}", *(quote(id, safe="") for id in ids)])


def _encode_qname(name: str) -> dict[str, str]:
    return {"$": name, "type": "xsd:QName"}


def _encode_literal(value: Any) -> Any:
    if isinstance(value, str | bool):
        return value
    if isinstance(value, int):
        return {"$": str(value), "type": "xsd:int" if abs(value) < 2**31 else "xsd:long"}
    if isinstance(value, float):
        text = "NaN" if math.isnan(value) else str(value).replace("inf", "INF")
        return {"$": text, "type": "xsd:double"}
    return {"$": value.isoformat(), "type": "xsd:dateTime"}
