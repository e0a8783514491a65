"""The report of one run."""

import re
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import count
from pathlib import Path

from msgspec.structs import asdict

from dig_tag.analysis.diagnosis import SEVERITIES, diagnose_run
from dig_tag.analysis.structure import steps
from dig_tag.analysis.structure.topology import split_into_phases
from dig_tag.concurrency import disable_gc
from dig_tag.exports import open_output
from dig_tag.model.nodes import LABELS
from dig_tag.model.values import format_caption
from dig_tag.report import page
from dig_tag.report.edges import add_edges
from dig_tag.report.items import ItemIndex
from dig_tag.report.layout import TimelineLayout
from dig_tag.report.routing import build_routing_data
from dig_tag.store import consistency, graphs
from dig_tag.store.database import Database, Row
from dig_tag.store.report_data import ReportCostRow, read_report_data

SCRIPTS = ("graph.js", "shapes.js", "paint.js", "timeline.js", "panel.js", "summaries.js", "run.js")


def write_run_report(db: Database, run_id: str, path: str | Path | None) -> Path:
    safe_run_id = re.sub(r"[^\w.-]+", "-", run_id, flags=re.ASCII)[:120]
    path = Path(f"dig-tag-{safe_run_id}.html" if path is None else path)
    with open_output(path) as file:
        file.write(consistency.read_run_consistently(db, run_id, partial(render_run_report, db)))
    return path


@disable_gc()
def render_run_report(db: Database, run_id: str) -> bytes:
    graph = graphs.read_consistent_graph(db, run_id)
    with ThreadPoolExecutor(2) as pool:  # The queries run while the timeline is laid out.
        findings = pool.submit(diagnose_run, db, run_id)
        report_data = pool.submit(read_report_data, db, run_id)
        delivery_steps = pool.submit(steps.read_steps, db, [run_id])
        phases = pool.submit(lambda: split_into_phases(db, run_id, delivery_steps.result()))
        items = ItemIndex(graph)
        layout, serialized_items = TimelineLayout(graph, items), items.serialize_items()
        add_edges(layout)
    title, totals = format_caption(graph.run.title or run_id, 120), report_data.result()
    data = {
        "run": asdict(totals.header) | {"title": title},
        "items": serialized_items,
        "links": items.links,
        "timeline": layout.to_dict(),
        "routing": build_routing_data(layout, delivery_steps.result(), phases.result().to_dicts()),
        "findings": _serialize_findings(findings.result().to_dicts(), items),
        "costs": {
            "agent": _serialize_costs(totals.agent_costs, "Agent", items),
            "task": _serialize_costs(totals.task_costs, "Task", items),
        },
    }
    return page.render("run", title, data, SCRIPTS)


def _serialize_findings(findings: list[Row], items: ItemIndex) -> list[Row]:
    # Kinds are interleaved within a severity, so that one frequent kind cannot hide the others.
    kind_counters: dict[str, Iterator[int]] = defaultdict(count)

    def get_sort_key(finding: Row) -> tuple[int, int]:
        return SEVERITIES.index(finding["severity"]), next(kind_counters[finding["kind"]])

    def find_item_indices(ids: list[str]) -> list[int]:
        return [index for id in ids if (index := items.find_index(id, *LABELS)) is not None]

    return [
        {name: finding[name] for name in ("kind", "severity", "message")}
        | {"items": find_item_indices(finding["ids"])}
        for finding in sorted(findings, key=get_sort_key)
    ]


def _serialize_costs(rows: list[ReportCostRow], label: str, items: ItemIndex) -> list[Row]:
    def get_sort_key(row: ReportCostRow) -> tuple[float, int, int]:
        return row.cost or 0, row.tokens_in + row.tokens_out, row.calls

    return [
        {"item": None if row.id is None else items.find_index(row.id, label)} | asdict(row)
        for row in sorted(rows, key=get_sort_key, reverse=True)
    ]
