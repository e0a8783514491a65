"""Secrets, and hashes that would confirm a guess at one, in the store and in what it exports."""

import hashlib
import json
import re
import zipfile
from copy import deepcopy

import msgspec
import pytest

import dig_tag
from benchmarks.traces import GeneratedTraces, encode_request
from dig_tag.model.values import compute_short_hash
from dig_tag.store import migrations, schema, spans
from tests.killing import kill_at_statement
from tests.oracle import write_records
from tests.runs import build_call_record, build_simple_run

PASSWORD = "Summer" + "2024"
SETTING = f"DB_PASSWORD={PASSWORD}"
SPANS = GeneratedTraces(1, 9).spans
UNKEYED_HASH = hashlib.sha256(PASSWORD.encode()).hexdigest()[:10]


def dump_store(store):
    """All stored text, including the spans."""
    nodes = store.cypher("MATCH (n) RETURN n")["n"].tolist()
    return repr([nodes, [chunk.decompress_content() for chunk in spans.iterate_chunks(store.db)]])


def find_placeholders(text):
    return set(re.findall(r"\[REDACTED:[0-9a-f]+\]", text))


def write_native_run(path, text, extra_call_count=0):
    calls = [build_call_record("look", env=text) | {"reads": [f"db?{text}"]}] + [
        build_call_record("look")
    ] * extra_call_count
    annotation = {"record": "annotation", "source": "ci", "payload": text, "target": "q1"}
    return write_records(path, build_simple_run(*calls, annotation, id="native", title=text))


def write_span_run(path, text):
    copied_spans = deepcopy(SPANS)
    for span in copied_spans:
        span.attributes.add(key="input.value").value.string_value = text
    path.write_bytes(encode_request(copied_spans))
    return path


@pytest.mark.parametrize("kind", ["spans", "same_records", "fewer_records"])
def test_loading_again_with_redaction_removes_the_stored_secret(store, tmp_path, kind):
    path = tmp_path / "run"
    if kind == "spans":
        store.ingest(write_span_run(path, SETTING), redact=False)
    else:
        store.ingest(write_native_run(path, SETTING, 2), redact=False)
        write_native_run(path, SETTING, 2 if kind == "same_records" else 0)
    assert PASSWORD in dump_store(store)
    calls = store.runs()["calls"].tolist()
    assert store.ingest(path)["redacted"].tolist() == [1]
    assert PASSWORD.lower() not in dump_store(store).lower()
    assert store.runs()["calls"].tolist() == calls
    assert store.verify_table().rows == []
    assert store.ingest(path)["status"].tolist() == ["unchanged"]


def test_equal_secrets_get_one_keyed_placeholder_on_every_path(store, tmp_path):
    store.ingest(write_native_run(tmp_path / "a", SETTING), write_span_run(tmp_path / "b", SETTING))
    store.annotate("native", payload={"log": SETTING})
    store.record("recorded").activation("ana").open(SETTING)
    stored = dump_store(store)
    assert len(find_placeholders(stored)) == 1
    assert UNKEYED_HASH not in stored
    assert "redaction_key" not in stored


def test_recorded_files_use_the_key_of_the_home_directory(tmp_path, monkeypatch):
    def record_placeholders(home, name):
        monkeypatch.setenv("DIG_TAG_HOME", str(tmp_path / home))
        with dig_tag.record(tmp_path / name) as run:
            run.activation("ana").open(SETTING)
        return find_placeholders((tmp_path / name).read_text())

    assert record_placeholders("x", "a") == record_placeholders("x", "b") != set()
    assert record_placeholders("x", "c") != record_placeholders("y", "d")
    assert (tmp_path / "x/redaction.key").stat().st_mode & 0o077 == 0


def test_archive_and_run_id_confirm_no_guess_and_the_imported_run_grows(store, tmp_path):
    messages = [{"role": "user", "content": SETTING}, {"role": "assistant", "content": "Set."}]
    (chat := tmp_path / "chat.json").write_text(json.dumps(messages))
    [run] = store.ingest(chat)["run"]
    assert compute_short_hash(messages[0]) not in run
    store.export_all(tmp_path / "store.zip")
    with zipfile.ZipFile(tmp_path / "store.zip") as archive:
        assert msgspec.msgpack.decode(archive.read("runs/0.origin"))["marks"] == []
        key = store.db.get_redaction_key()
        assert not any(key in archive.read(name) for name in archive.namelist())

    store.delete(run)
    store.import_all(tmp_path / "store.zip")
    chat.write_text(json.dumps([messages[0], {"role": "assistant", "content": "Different."}]))
    with pytest.raises(dig_tag.BadInput, match="different source"):
        store.ingest(chat)
    chat.write_text(json.dumps([*messages, {"role": "user", "content": "Thanks."}]))
    assert store.ingest(chat)[["run", "status"]].values.tolist() == [[run, "updated"]]


@pytest.fixture
def unkeyed_store(store, tmp_path):
    """A store as schema 1 left it, with unkeyed placeholders in runs, spans and a library."""
    text = f"DB_PASSWORD=[REDACTED:{UNKEYED_HASH}]"
    files = write_native_run(tmp_path / "a", text), write_span_run(tmp_path / "b", text)
    store.ingest(*files, redact=False)
    store.record("recorded", redact=False).activation("ana").open("x" * 35 + text)
    store.library().init()
    store.cypher("MATCH (c:Reflection) SET c.summary = $text", write=True, text=text)
    store.cypher("MATCH (c:Call {run: 'native'}) SET c.mine = true", write=True)
    store.cypher("MATCH (s:DigTagStore) SET s.schema_version = 1 REMOVE s.migrations", write=True)
    yield store
    schema.ensure_schema(store.db, False, bytes)


@pytest.mark.parametrize(
    ("statement", "occurrence", "version", "completed_count"),
    [
        ("migration/begin", 1, 1, 0),
        ("write/replace_spans", 1, 2, 0),
        ("write/finish_redaction", 2, 2, 0),
        ("migration/complete", 1, 2, 0),
        ("migration/update_properties", 1, 2, 1),
    ],
)
def test_killed_migration_resumes_and_rekeys_every_placeholder(
    unkeyed_store, address, tmp_path, statement, occurrence, version, completed_count
):
    store = unkeyed_store
    state_query = "MATCH (s:DigTagStore) RETURN s.schema_version, size(coalesce(s.migrations, []))"
    kill_at_statement(address, statement, occurrence, print)
    assert store.cypher(state_query).values.tolist() == [[version, completed_count]]

    dig_tag.connect(address.uri, address.username, address.password).close()
    assert store.cypher(state_query).values.tolist() == [[2, len(migrations.MIGRATIONS)]]
    assert store.verify_table().rows == []
    assert store.cypher("MATCH (c:Call {run: 'native'}) RETURN c.mine AS mine")["mine"].all()
    files = write_native_run(tmp_path / "a", SETTING), write_span_run(tmp_path / "b", SETTING)
    store.ingest(files[1])
    assert len(list(spans.iterate_chunks(store.db))) == 1  # The same spans are recognized.
    store.ingest(files[0], run="fresh")
    stored = dump_store(store)
    assert len(find_placeholders(stored)) == 1
    assert UNKEYED_HASH not in stored


def test_version_1_archive_is_rekeyed_on_import(unkeyed_store, tmp_path):
    store = unkeyed_store
    store.export_all(path := tmp_path / "store.zip")
    with zipfile.ZipFile(path, "a") as archive:
        archive.comment = b"dig-tag.archive.v1"
    store.cypher("MATCH (n) WHERE NOT n:DigTagStore DETACH DELETE n", write=True)
    store.import_all(path)
    assert UNKEYED_HASH not in dump_store(store)
    assert len(find_placeholders(dump_store(store))) == 1
    assert store.ingest(write_span_run(tmp_path / "b", SETTING))["status"].tolist() == ["unchanged"]
