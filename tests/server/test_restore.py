import random
import stat
from pathlib import Path
from typing import NamedTuple

import pytest

from dig_tag.errors import BadInput, Conflict, NotFound, Unavailable
from dig_tag.server import backups
from dig_tag.server.control import lock_home
from dig_tag.server.dump_format import write_store_dump
from dig_tag.server.tuning import NO_BROADCAST_SETTINGS


class KilledServerBackup(NamedTuple):
    path: Path
    unrecovered_path: Path  # Written as before an upgrade, without recovering the store.
    expected_notes: list[str]


@pytest.fixture(scope="module")
def backup(primary, tmp_path_factory):
    primary.add_note("ünïcode \0 and more")
    primary.run_query("CREATE (:Bulk {data: $data})", data=random.Random(0).randbytes(300_000))
    notes = primary.list_notes()
    primary.kill_process()
    unrecovered_path = tmp_path_factory.mktemp("unrecovered") / "store.dump"
    with unrecovered_path.open("wb") as file:
        write_store_dump(primary.layout, file)
    path = tmp_path_factory.mktemp("backups") / "my störe.dump"
    primary.backup(path)
    assert not primary.status().running
    admin_settings = primary.layout.config_file.read_text().split()
    assert admin_settings == [f"{name}=false" for name in NO_BROADCAST_SETTINGS]
    return KilledServerBackup(path, unrecovered_path, notes)


def test_a_backup_is_one_private_file(backup):
    assert list(backup.path.parent.iterdir()) == [backup.path]
    assert stat.S_IMODE(backup.path.stat().st_mode) == 0o600


def test_a_backup_replaces_a_file_only_if_forced_and_complete(new_server, tmp_path, monkeypatch):
    new_server.layout.create_directories()
    (path := tmp_path / "output" / "store.dump").parent.mkdir()
    path.write_bytes(b"earlier backup")
    with pytest.raises(Conflict, match="--force"):
        new_server.backup(path)

    def interrupt_dump(layout, distribution, file):
        file.write(b"incomplete")
        raise KeyboardInterrupt

    monkeypatch.setattr(backups, "dump_database", interrupt_dump)
    with pytest.raises(KeyboardInterrupt):
        new_server.backup(path, force=True)
    assert [file.read_bytes() for file in path.parent.iterdir()] == [b"earlier backup"]


def test_invalid_paths_are_named(new_server, tmp_path):
    with pytest.raises(NotFound, match="no store"):
        new_server.backup(tmp_path / "nothing.dump")
    with pytest.raises(BadInput, match=r"Cannot read .*absent"):
        new_server.restore(tmp_path / "absent.dump")
    new_server.layout.create_directories()
    with pytest.raises(BadInput, match="not a regular file"):
        new_server.backup(tmp_path)
    with pytest.raises(BadInput, match=r"Cannot write .*absent"):
        new_server.backup(tmp_path / "absent" / "x.dump")


def test_restore_without_force_replaces_only_an_empty_store(secondary, backup):
    address = secondary.start()
    secondary.run_query("MATCH (n) DETACH DELETE n")
    secondary.run_query("CREATE (:DigTagStore)")  # The only node that connecting creates.
    secondary.restore(backup.path)
    assert secondary.status().running
    assert secondary.start() == address
    assert secondary.list_notes() == backup.expected_notes
    with pytest.raises(Conflict, match="--force"):
        secondary.restore(backup.path)
    assert not secondary.layout.backup_directory.exists()


@pytest.mark.parametrize(
    "corrupt_content",
    [
        lambda content: b"not a backup",
        lambda content: content[: len(content) // 2],
        lambda content: content[:150_000] + b"flip" + content[150_004:],
    ],
    ids=["other format", "truncated", "altered"],
)
def test_an_invalid_backup_changes_nothing(secondary, backup, tmp_path, corrupt_content):
    expected = secondary.list_notes(), secondary.status()
    (path := tmp_path / "bad.dump").write_bytes(corrupt_content(backup.path.read_bytes()))
    with pytest.raises(BadInput, match=r"Cannot restore .*bad\.dump"):
        secondary.restore(path, force=True)
    assert (secondary.list_notes(), secondary.status()) == expected
    assert not secondary.layout.staging_home.exists()


def test_a_corrupt_store_is_reported_and_an_unrecovered_backup_replaces_it(secondary, backup):
    secondary.add_note("after the backup")
    secondary.stop()
    (secondary.layout.database_directory / "neostore").write_text("corrupt")
    with pytest.raises(Unavailable, match=r"(?s)cannot open its store: [\w.]+.*restore --force"):
        secondary.start()
    secondary.restore(backup.unrecovered_path, force=True)
    assert secondary.list_notes() == backup.expected_notes


@pytest.mark.parametrize("is_swapped", [False, True])
def test_a_restore_killed_during_the_swap_leaves_one_complete_store(new_server, is_swapped):
    layout = new_server.layout
    new_data = layout.data_directory if is_swapped else layout.staging_home / "neo4j" / "data"
    (layout.replaced_data_directory / "old").mkdir(parents=True)
    (new_data / "new").mkdir(parents=True)
    with lock_home(layout):
        names = [path.name for path in layout.data_directory.iterdir()]
    assert names == ["new" if is_swapped else "old"]
    assert not layout.replaced_data_directory.exists()
    assert not layout.staging_home.exists()
