"""A destructive command changes only what an exact id, a confirmation or --yes selects."""

import os
import pty
import subprocess
import sys

import pytest

from dig_tag import Conflict, NotFound
from dig_tag.store import library as library_store
from tests.evolution.helpers import RULE, build_edit, commit_reflection, record_run


@pytest.fixture
def library(store, library):
    """The library after it has learned a fallback from the run `nightly-10`."""
    record_run(store, "nightly-10")
    commit_reflection(library, "nightly-10", build_edit(library, fallback="Ask."))
    return library


def read_fallback(library):
    return library.read_version(RULE).body.fallback


@pytest.mark.parametrize("selector", ["nightly-1", "last"])
def test_undo_needs_yes_for_a_prefix_or_last(library, selector):
    with pytest.raises(NotFound, match="exact id"):
        library.undo(selector)
    assert read_fallback(library) == "Ask."
    library.undo(selector, yes=True)
    assert read_fallback(library) == ""


def test_the_undo_command_needs_yes_for_a_prefix(cli, library):
    assert "--yes" in cli("evolve", "undo", "nightly-1", status=1).stderr
    assert read_fallback(library) == "Ask."
    cli("evolve", "undo", "nightly-1", "--yes")
    assert read_fallback(library) == ""


def test_the_undo_command_takes_the_exact_id_of_a_deleted_run(cli, store, library):
    record_run(store, "nightly-1")
    commit_reflection(library, "nightly-1", build_edit(library, verification="Look."))
    store.delete("nightly-1")
    cli("evolve", "undo", "nightly-1")
    body = library.read_version(RULE).body
    assert (body.fallback, body.verification) == ("Ask.", "")


def test_the_undo_command_asks_for_confirmation_on_a_terminal(library, env):
    command = [sys.executable, "-m", "dig_tag", "evolve", "undo", "nightly-1"]
    for answer, status, fallback in (b"n\n", 1, "Ask."), (b"y\n", 0, ""):
        controller, terminal = pty.openpty()
        try:
            os.write(controller, answer)
            streams = {"stdin": terminal, "stderr": terminal, "stdout": subprocess.DEVNULL}
            result = subprocess.run(command, env=env, timeout=120, **streams)
            assert b"nightly-10" in os.read(controller, 4096)
        finally:
            os.close(controller)
            os.close(terminal)
        assert (result.returncode, read_fallback(library)) == (status, fallback)


def test_undo_on_a_frozen_library_rejects_no_pending_change(library):
    commit_reflection(library, "nightly-10", build_edit(library, trigger="Now."), status="pending")
    library.freeze()
    with pytest.raises(Conflict, match="frozen"):
        library.undo("nightly-10")
    assert len(library.changes("pending")) == 1


def test_other_destructive_methods_accept_no_prefix(store, library):
    library.add("team", "desk", {"description": "Writes it up.", "members": ["writer"]})
    library.snapshot("first")
    commit_reflection(library, None, build_edit(library, trigger="Now."), status="pending")
    before = list(library_store.dump_libraries(store.db))
    for operation in [
        lambda: library.retire("pair/cit"),
        lambda: library.merge("pai", "desk"),
        lambda: library.merge("pair", "des"),
        lambda: library.rollback("pair/cit"),
        lambda: library.restore("firs"),
        lambda: library.restore("last"),
        lambda: library.reject("c"),
        lambda: library.reject("last"),
        store.library("mai").delete,
    ]:
        with pytest.raises(NotFound):
            operation()
    assert list(library_store.dump_libraries(store.db)) == before


def test_rollback_with_an_empty_item_does_not_roll_back_the_library(cli, library):
    assert "no item ''" in cli("evolve", "rollback", "", "--to", 1, status=1).stderr
    assert library.read_version(RULE).status == "active"
