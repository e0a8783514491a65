"""The authors' own records, and their implementation's answers about them."""

import json

import pytest

from tests.answers import read_answers
from tests.conftest import SHARED

CASES = [
    pytest.param(path, id=path.stem)
    for path in sorted(SHARED.glob("conformance/*.json"))
    if ".expected" not in path.name
] or [pytest.param(None, marks=pytest.mark.skip(reason="no data in ../shared/conformance"))]


@pytest.mark.parametrize("path", CASES)
def test_answers_and_export_match_the_reference(store, path, tmp_path):
    expected = json.loads(path.with_suffix(".expected.json").read_text())
    store.ingest(path, run="r")
    assert read_answers(store, "r", expected["ancestry"]) == expected

    store.export("r", tmp_path / "native.jsonl")
    store.ingest(tmp_path / "native.jsonl", run="copy")
    for run in ("r", "copy"):
        store.export(run, tmp_path / "out.json", "dig-tag.v3")
        exported, source = (json.loads(p.read_text()) for p in (tmp_path / "out.json", path))
        assert exported == source
        assert json.dumps(exported) == json.dumps(source)  # also in order and in number types
