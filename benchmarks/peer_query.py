"""Count delegations with MLflow's or Phoenix's client. Runs in that product's environment."""

import sys
import time
from collections import Counter

AGENT_ATTRIBUTE = "gen_ai.agent.name"


def read_mlflow_spans(url):
    import mlflow

    mlflow.set_tracking_uri(url)
    for trace in mlflow.search_traces(locations=["0"], return_type="list"):
        yield from (
            (span.span_id, span.parent_id, span.get_attribute(AGENT_ATTRIBUTE))
            for span in trace.data.spans
        )


def read_phoenix_spans(url):
    from phoenix.client import Client
    from phoenix.client.types.spans import SpanQuery

    query = SpanQuery().select("parent_id", AGENT_ATTRIBUTE)
    frame = Client(base_url=url).spans.get_spans_dataframe(
        query=query, project_identifier="default", limit=10**7, timeout=300
    )
    return frame[["parent_id", AGENT_ATTRIBUTE]].itertuples()


def count_delegations(spans):
    parents, agents = {}, {}
    for span_id, parent, agent in spans:
        parents[span_id] = parent
        if isinstance(agent, str):
            agents[span_id] = agent
    counts = Counter()
    for span_id, agent in agents.items():
        ancestor = parents[span_id]
        while ancestor in parents and ancestor not in agents:
            ancestor = parents[ancestor]
        if ancestor in agents:
            counts[agents[ancestor], agent] += 1
    return counts


if __name__ == "__main__":
    read_spans, durations = (
        {"MLflow": read_mlflow_spans, "Phoenix": read_phoenix_spans}[sys.argv[1]],
        [],
    )
    for _ in range(2):  # The first iteration includes the imports.
        started = time.perf_counter()
        counts_by_edge = count_delegations(read_spans(sys.argv[2]))
        durations.append(time.perf_counter() - started)
    print(min(durations))
    for (sender, recipient), count in counts_by_edge.items():
        print(sender, recipient, count)
