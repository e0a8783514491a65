"""Small native runs for tests."""

from tests.oracle import HEADER


def build_call_record(tool, activation="h1", **args):
    return {"record": "call", "activation": activation, "tool": tool, "args": args}


def build_simple_run(*more, **header):
    """A writer opens the task k1 (version q1) in the open activation h1."""
    return [
        HEADER | header,
        {"record": "agent", "name": "writer"},
        {"record": "agent", "name": "editor"},
        {"record": "inject", "event": {"payload": {"text": "Write it"}}, "to": ["writer"]},
        {"record": "start", "agent": "writer"},
        build_call_record("open", spec={"goal": "Report"}, state="todo"),
        *more,
    ]


def build_update_chain(length, **header):
    return build_simple_run(
        *(build_call_record("update", task=f"q{n + 1}", state=n) for n in range(length)), **header
    )
