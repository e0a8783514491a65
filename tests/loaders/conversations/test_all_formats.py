"""Properties of all conversation formats."""

import csv
import json
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dig_tag.errors import BadInput
from dig_tag.loaders import NoRun, Source, detect_loader
from tests.loaders.conversations.helpers import (
    FIXTURE_DIRECTORY,
    LoadedConversation,
    create_source,
    load_run,
    read_fixture,
)
from tests.loaders.conversations.test_chat import EXPERTS, MAGENTIC, OPENAI

SAMPLES = {path.stem: read_fixture(path.stem) for path in sorted(FIXTURE_DIRECTORY.glob("*.json"))}
SAMPLES |= {"experts": EXPERTS, "magentic": MAGENTIC, "openai": OPENAI}


def iter_entries(value):
    keys = (
        value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    )
    for key in keys:
        yield value, key
        yield from iter_entries(value[key])


def find_message_list(data):
    if isinstance(data, list):
        return data
    list_keys = ("events", "history", "chat_history", "message_thread")
    matches = [container[key] for container, key in iter_entries(data) if key in list_keys]
    return matches[0] if matches else data.get("llm_context", data)["messages"]


@pytest.mark.parametrize("name", SAMPLES)
def test_a_longer_copy_is_the_same_run_with_more_marks(name):
    data = json.loads(json.dumps(SAMPLES[name]))
    longer, messages = load_run(data).trace, find_message_list(data)
    while len(messages) > 2:
        messages.pop()
        shorter = load_run(data).trace
        assert shorter.marks < longer.marks
        assert shorter.seed == longer.seed
        longer = shorter


@settings(max_examples=400)
@given(st.sampled_from(sorted(SAMPLES)), st.randoms(use_true_random=True))
def test_a_mutated_file_loads_or_raises_bad_input(name, random):
    data = json.loads(json.dumps(SAMPLES[name]))
    for _ in range(random.randint(1, 4)):
        entries = [
            (container, key) for container, key in iter_entries(data) if container[key] is not None
        ]
        if entries:
            (container, key), (other, other_key) = random.choices(entries, k=2)
            values = [None, 7, "", "user", [], [None], {}, {"a": []}, other[other_key]]
            container[key] = json.loads(json.dumps(random.choice(values)))
    source = create_source(data)
    with suppress(BadInput):
        loader = detect_loader(source)
        for trace in loader.load(source) if loader else ():
            assert LoadedConversation(trace).header.format in ("adk", "autogen", "chat")


@pytest.mark.parametrize(
    ("text", "export_code"),
    [
        ("---------- TextMessage (user) ----------\r\nHi\r\n", "save_state"),
        ("TaskResult(messages=[TextMessage(source='user', content='Hi')])", "save_state"),
        ("\x1b[33mAdmin\x1b[0m (to chat_manager):\n\nHi\n", "chat_history"),
        ("ChatResult(chat_id=None, chat_history=[])", "chat_history"),
        ("[{'content': 'Hi', 'role': 'user'}]", "chat_history"),
        ("id='s1' app_name='trips' user_id='u' events=[]", "model_dump_json"),
    ],
)
def test_the_error_for_printed_text_says_what_to_export(text, export_code):
    with pytest.raises(NoRun, match=f"export JSON instead: .*{export_code}"):
        load_run(text.encode())


def test_ingesting_a_longer_copy_updates_the_run(store, tmp_path):
    path, statuses = tmp_path / "chat.json", []
    for length in (2, 8, 8):
        path.write_text(json.dumps(EXPERTS | {"history": EXPERTS["history"][:length]}))
        statuses += list(store.ingest(path)["status"])
    assert statuses == ["added", "updated", "unchanged"]
    [run] = store.query("runs")["run"]
    assert sorted(store.query("calls", run=run)["source_id"]) == list("01234567")


def test_published_traces_keep_every_message_and_tool_call(shared):
    with (shared / "traces/MANIFEST.tsv").open() as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    formats = {"adk": "adk", "autogen": "autogen", "who-and-when": "chat"}
    for row in (row for row in rows if row["file"].split("/")[0] in formats):
        source = Source.from_path(shared / "traces" / row["file"])
        counts = {k: int(n) for k, n in (pair.split("=") for pair in row["counts"].split())}
        loader = detect_loader(source)
        if "trajectories" in counts:
            assert loader is None
        elif row["file"].endswith(".txt"):
            with pytest.raises(NoRun, match="export JSON instead"):
                loader.load(source)
        else:
            [run] = map(LoadedConversation, loader.load(source))
            assert run.header.format == formats[row["file"].split("/")[0]]
            if "steps" in counts:
                ids = {getattr(record, "source_id", None) for record in run.trace.records}
                assert ids - {None} == {str(step) for step in range(counts["steps"])}
                names = {m.get("name") or m["role"].split(" (")[0] for m in source.first["history"]}
                assert run.agents >= names - {"human"}
                assert {run.get_agent(call) for call in run.calls} == names - {"human"}
            else:
                assert len(run.tools) == counts.get("function_call", 0)
