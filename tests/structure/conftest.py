from contextlib import contextmanager

import pytest

import dig_tag


@pytest.fixture
def record_run(store, tmp_path):
    """Return a context manager that records a run into a file, and ingests it on exit."""

    @contextmanager
    def record_and_ingest(id, agents, **options):
        with dig_tag.record(tmp_path / f"{id}.jsonl", id, agents=list(agents), **options) as run:
            yield run
        store.ingest(tmp_path / f"{id}.jsonl")

    return record_and_ingest


@pytest.fixture
def ingest_sends(record_run):
    """Return a function that stores a run from turns such as `a>bc`: `a` sends to `b` and `c`."""

    def ingest_run(id, turns, **options):
        with record_run(id, sorted(set(turns) - set("> ")), **options) as run:
            for sender, recipients in (turn.split(">") for turn in turns.split()):
                with run.activation(sender) as activation:
                    activation.say("hello", list(recipients))

    return ingest_run
