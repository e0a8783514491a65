"""The timeline layout of a run, in three bands: tasks, agents and the environment."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Any

import msgspec

from dig_tag.model.graph import Graph
from dig_tag.model.nodes import (
    Activation,
    Agent,
    Call,
    Event,
    Evidence,
    Node,
    Task,
    TaskAction,
    TaskVersion,
)
from dig_tag.report.items import ItemIndex
from dig_tag.report.scene import Interval, Scene, pack_intervals
from dig_tag.report.time_axis import END_INDEX, LogicalTime, TimeAxis

MAX_UNSHARED_TASK_ROWS = 24
MAX_ENVIRONMENT_ROWS = 10

type NodeKey = tuple[str, str]


def get_node_key(node: Node) -> NodeKey:
    return type(node).__name__, node.id


class TimelineLayout:
    def __init__(self, graph: Graph, items: ItemIndex) -> None:
        self.graph, self.items, self.scene = graph, items, Scene()
        self.calls, self.activations = self._sort_by_seq(Call), self._sort_by_seq(Activation)
        self.versions, self.evidence = self._sort_by_seq(TaskVersion), self._sort_by_seq(Evidence)
        self.injected_events = [event for event in graph.list_nodes(Event) if event.seq is not None]
        self.logical_times: dict[NodeKey, LogicalTime] = {}
        self.mark_indices: dict[NodeKey, int] = {}
        self.agent_rows: dict[str, int] = {}
        self.time_axis = TimeAxis(self._assign_logical_times())
        bands = {
            "tasks": self._add_task_band,
            "agents": self._add_agent_band,
            "environment": self._add_environment_band,
        }
        for band, add_band in bands.items():
            row_count = len(self.scene.rows)
            add_band()
            if len(self.scene.rows) == row_count:
                self.scene.add_row(band, note="nothing recorded")

    def to_dict(self) -> dict[str, Any]:
        axis = self.time_axis.to_dict([(call.seq, 0) for call in self.calls])
        return {"axis": axis, **msgspec.to_builtins(self.scene)}

    def get_x(self, node: Node) -> float:
        return self.time_axis.x[self.logical_times[get_node_key(node)]]

    def _sort_by_seq[N: (Agent, Task, Activation, Call, TaskVersion, TaskAction, Evidence)](
        self, node_type: type[N]
    ) -> list[N]:
        return sorted(self.graph.list_nodes(node_type), key=lambda node: node.seq)

    def _assign_logical_times(self) -> dict[LogicalTime, int | None]:
        """Fill `logical_times`, and return the timestamp of each logical time, where known."""
        timestamps: dict[LogicalTime, int | None] = {}
        started_nodes: list[Activation | Call | Event] = [
            *self.activations,
            *self.calls,
            *self.injected_events,
        ]
        for started in started_nodes:
            logical_time = self.logical_times[get_node_key(started)] = (started.seq or 0, 0)
            timestamps[logical_time] = started.at
        for call in self.calls:
            if call.at is not None and (call.ended_at or call.at) > call.at:
                timestamps[call.seq, END_INDEX] = call.ended_at
        for activation in self.activations:
            if activation.end_seq is not None:
                timestamps[activation.end_seq, END_INDEX] = activation.ended_at
        # The effects of one call on one task get separate indices, so that they do not overlap.
        effect_counts: Counter[tuple[int, str | None]] = Counter()
        task_nodes: list[TaskVersion | Evidence] = [*self.versions, *self.evidence]
        for node in sorted(task_nodes, key=lambda node: getattr(node, "index", END_INDEX)):
            effect_key = node.seq, self._get_task_id(node)
            logical_time = node.seq, effect_counts[effect_key]
            self.logical_times[get_node_key(node)] = logical_time
            effect_counts[effect_key] += 1
            own_timestamp = None if isinstance(node, Evidence) and node.annotation else node.at
            timestamps[logical_time] = timestamps.get((node.seq, 0), own_timestamp)
        return timestamps

    def _get_task_id(self, node: TaskVersion | Evidence) -> str | None:
        if isinstance(node, TaskVersion):
            return node.task
        version = self.graph.find_node(TaskVersion, node.target or "")
        return version.task if version else None

    def add_mark(self, node: Node, shape: str, color_name: str, row: int, **overrides: Any) -> int:
        fields = {"inferred": bool(getattr(node, "inferred", False))} | overrides
        if "x" not in fields:
            fields["x"] = self.get_x(node)
        mark = self.scene.add_mark(
            item=self.items.get_index(node), shape=shape, color_name=color_name, row=row, **fields
        )
        self.mark_indices.setdefault(get_node_key(node), mark)
        return mark

    def _add_task_band(self) -> None:
        graph, rows = self.graph, self._add_task_rows()
        rows_are_shared = len(rows) > MAX_UNSHARED_TASK_ROWS
        for version in self.versions:
            actions = [graph.get_node(TaskAction, id) for id in version.get_linked_ids("PRODUCED")]
            op = actions[0].op if actions else "given"
            self.add_mark(
                version,
                "latest" if version.frontier else "version",
                "task",
                rows[version.task],
                inferred=any(action.inferred for action in actions),
                label=version.name if rows_are_shared and version.index == 0 else op,
            )
        for action in self._sort_by_seq(TaskAction):
            for task in action.get_linked_ids("CLOSED"):
                self.add_mark(
                    action, "close", "task", rows[task], x=self.time_axis.x[action.seq, 0]
                )
        run_row = None
        for evidence in self.evidence:
            task_id = self._get_task_id(evidence)
            if task_id is None and run_row is None:
                run_row = self.scene.add_row("tasks", note="the whole run")
            row = rows[task_id] if task_id is not None else run_row or 0
            verdict = evidence.verdict or "unknown"
            self.add_mark(evidence, "evidence", verdict, row, label=evidence.source[:40])

    def _add_task_rows(self) -> dict[str, int]:
        tasks = self._sort_by_seq(Task)
        if len(tasks) <= MAX_UNSHARED_TASK_ROWS:
            return {
                task.id: self.scene.add_row("tasks", task.name, self.items.get_index(task))
                for task in tasks
            }
        xs: dict[str | None, list[float]] = defaultdict(list)
        task_nodes: list[TaskVersion | Evidence] = [*self.versions, *self.evidence]
        for node in task_nodes:
            xs[self._get_task_id(node)].append(self.get_x(node))
        for action in self.graph.list_nodes(
            TaskAction
        ):  # A task occupies its row until it is consumed.
            consumed = [self.graph.get_node(TaskVersion, id).task for id in action.inputs]
            for task in consumed + action.get_linked_ids("CLOSED"):
                xs[task].append(self.time_axis.x[action.seq, 0])
        levels = pack_intervals({task.id: _get_bounding_interval(xs[task.id]) for task in tasks})
        self.scene.add_row("tasks", note=f"{len(tasks):,} tasks")
        for _ in range(max(levels.values())):
            self.scene.add_row("tasks")
        return levels

    def _add_agent_band(self) -> None:
        if self.injected_events:
            row = self.scene.add_row("agents", note="from outside")
            for event in self.injected_events:
                self.add_mark(event, "input", "outside", row, label=event.name)
        calls_by_activation: dict[str, list[Call]] = defaultdict(list)
        for call in self.calls:
            calls_by_activation[call.get_linked_ids("MADE")[0]].append(call)
        intervals_by_agent: dict[str, dict[str, Interval]] = defaultdict(dict)
        for activation in self.activations:
            xs = [self.get_x(activation)]
            for call in calls_by_activation[activation.id]:
                xs += self._get_call_interval(call)
            if activation.end_seq is not None:
                xs.append(self.time_axis.x[activation.end_seq, END_INDEX])
            intervals_by_agent[activation.agent][activation.id] = _get_bounding_interval(xs)
        for agent in self._sort_by_seq(Agent):
            self._add_agent_rows(agent, intervals_by_agent[agent.id], calls_by_activation)

    def _add_agent_rows(
        self,
        agent: Agent,
        intervals: dict[str, Interval],
        calls_by_activation: dict[str, list[Call]],
    ) -> None:
        """Add as many rows as the agent's maximum number of concurrent activations."""
        first_row = self.agent_rows[agent.id] = self.scene.add_row(
            "agents", agent.name, self.items.get_index(agent)
        )
        levels = pack_intervals(intervals)
        for _ in range(max(levels.values(), default=0)):
            self.scene.add_row("agents")
        for id, (start, end) in intervals.items():
            activation, row = self.graph.get_node(Activation, id), first_row + levels[id]
            color_name = "fail" if activation.status == "failed" else "agent"
            self.add_mark(activation, "activation", color_name, row, x=start, end=end)
            for call in calls_by_activation[id]:
                color_name = "fail" if call.error_type else call.kind
                label = call.name if call.kind == "environment" else ""
                self.add_mark(
                    call, "call", color_name, row, end=self._get_call_interval(call)[1], label=label
                )

    def _get_call_interval(self, call: Call) -> Interval:
        return self.get_x(call), self.time_axis.x.get((call.seq, END_INDEX), self.get_x(call))

    def _add_environment_band(self) -> None:
        """Add a row per resource or resourceless tool. The least accessed share the last row."""
        accesses: dict[NodeKey, list[tuple[Call, str]]] = defaultdict(list)
        for call in self.calls:
            resource_links = [link for link in call.links if link.type in ("READ", "WROTE")]
            for link in resource_links:
                accesses["Resource", link.id].append((call, link.type.lower()))
            if call.kind == "environment" and not resource_links:
                accesses["tool", call.name].append((call, "use"))

        def count_weighted_accesses(key: NodeKey) -> int:
            return sum(3 if shape == "wrote" else 1 for _, shape in accesses[key])

        row_limit = MAX_ENVIRONMENT_ROWS - (len(accesses) > MAX_ENVIRONMENT_ROWS)
        selected = set(sorted(accesses, key=count_weighted_accesses, reverse=True)[:row_limit])
        rows = {
            key: self.scene.add_row("environment", key[1], self.items.indices.get(key))
            for key in sorted(accesses, key=lambda key: key[0])
            if key in selected
        }
        if overflow_count := len(accesses) - len(rows):
            self.scene.add_row("environment", note=f"{overflow_count:,} more")
        for key, row_accesses in accesses.items():
            for call, shape in row_accesses:
                color_name = "fail" if call.error_type else "environment"
                mark = self.add_mark(
                    call, shape, color_name, rows.get(key, len(self.scene.rows) - 1)
                )
                self.scene.add_edge(
                    "effect", self.mark_indices[get_node_key(call)], mark, call.inferred
                )


def _get_bounding_interval(xs: Iterable[float]) -> Interval:
    ordered = sorted(xs)
    return ordered[0], ordered[-1]
