"""Upgrading a home of dig-tag 0.1.0, which ran Neo4j 5.26.

The store is a real one of that release. A fake process takes the place of its server.
"""

import errno
import os
import signal
import stat
import subprocess
import sys
import tarfile
from compression import zstd
from contextlib import contextmanager
from pathlib import Path

import pytest

from dig_tag.errors import Unavailable
from dig_tag.server import control, upgrade
from dig_tag.server.jars import get_neo4j_version
from dig_tag.server.layout import read_optional_text
from dig_tag.server.ports import EPHEMERAL_PORTS
from dig_tag.server.process import NEO4J_5_MAIN_CLASS
from tests.server.helpers import START_SCRIPT, set_preferred_ports, start_in_subprocess, wait_until

RELEASED_DUMP = Path(__file__).parents[1] / "released" / "schema-1" / "store.dump"
OLD_CONSOLE_LOG = "12:00 INFO  ======== Neo4j 5.26.30 ========\n12:00 INFO  Started.\n"
FAKE_SERVER_SCRIPT = """
import os, sys
os.lockf(os.open(sys.argv[1], os.O_RDWR | os.O_CREAT), os.F_LOCK, 0)
sys.stdin.read()
"""
KILL_SCRIPT = """
import os, signal, tarfile
from dig_tag.server import control, upgrade
def kill_self(*arguments):
    print("{function}", flush=True)
    os.kill(os.getpid(), signal.SIGKILL)
{function} = kill_self
"""


def read_dump(path):
    """Return the content of each file in a Neo4j dump, by its relative path."""
    with path.open("rb") as file:
        assert file.read(4) == b"DZV1"
        with zstd.ZstdFile(file) as stream:
            assert stream.read(24).startswith(b"zstd\0\0\0\1")
            with tarfile.open(fileobj=stream, mode="r|") as archive:
                files = (member for member in archive if member.isfile())
                return {member.name: archive.extractfile(member).read() for member in files}


def get_store_path(layout, name):
    is_log = name.startswith(("./checkpoint.", "./neostore.transaction.db."))
    return (layout.transaction_directory if is_log else layout.database_directory) / name


def list_backups(server):
    return sorted(server.layout.backup_directory.glob("*.dump"))


def assert_store_is_unchanged(server, files):
    assert {name: get_store_path(server.layout, name).read_bytes() for name in files} == files


@contextmanager
def run_fake_server(server, main_class=NEO4J_5_MAIN_CLASS):
    layout = server.layout
    command = [sys.executable, "-c", FAKE_SERVER_SCRIPT, layout.store_lock, main_class]
    with subprocess.Popen(command, cwd=layout.neo4j_home, stdin=subprocess.PIPE) as process:
        wait_until(layout.is_store_locked)
        layout.console_log.write_text(OLD_CONSOLE_LOG)
        layout.ready_file.touch()
        yield process


@pytest.fixture(scope="module")
def released_files():
    return read_dump(RELEASED_DUMP)


@pytest.fixture
def old_home(new_server, released_files):
    layout = new_server.layout
    set_preferred_ports(new_server, EPHEMERAL_PORTS)
    layout.password_file.write_text("old-password\n")
    for name, content in released_files.items():
        path = get_store_path(layout, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    (layout.database_directory / "database_lock").touch()
    return new_server


@pytest.fixture
def launches(old_home, monkeypatch):
    """Replaces the launch of Java, and records which backups exist at each launch."""
    (initial_password_file := old_home.layout.data_directory / "dbms" / "auth.ini").parent.mkdir()
    initial_password_file.touch()
    backups_by_launch = []
    monkeypatch.setattr(
        control, "launch_server", lambda *_: backups_by_launch.append(list_backups(old_home))
    )
    return backups_by_launch


def test_a_running_old_server_is_stopped_and_its_store_backed_up_once(
    old_home, launches, released_files, capsys
):
    with run_fake_server(old_home) as old_server:
        assert old_home.status().pid == old_server.pid
        assert old_home.start().password == "old-password"
        assert old_server.poll() == -signal.SIGTERM
    old_home.start()
    [backup] = list_backups(old_home)
    assert launches == [[backup], [backup]]
    assert read_dump(backup) == released_files
    assert stat.S_IMODE(backup.stat().st_mode) == 0o600
    output = capsys.readouterr()
    assert output.err.count(str(backup)) == 1
    assert not output.out


@pytest.mark.parametrize(
    ("function", "is_old_server_running", "expected_suffixes", "is_version_recorded"),
    [
        ("control.stop_server", True, [], False),
        ("control.prepare_store_upgrade", False, [], False),
        ("tarfile.TarFile.close", False, [".part"], False),
        ("upgrade.record_store_version", False, [".dump"], False),
        ("control.launch_server", False, [".dump"], True),
    ],
)
def test_an_upgrade_resumes_after_a_kill(
    old_home,
    launches,
    released_files,
    function,
    is_old_server_running,
    expected_suffixes,
    is_version_recorded,
):
    layout = old_home.layout
    with run_fake_server(old_home):
        command = start_in_subprocess(
            old_home, KILL_SCRIPT.format(function=function) + START_SCRIPT
        )
        assert (command.communicate()[0].strip(), command.returncode) == (function, -signal.SIGKILL)
        assert old_home.status().running == is_old_server_running
        assert [path.suffix for path in layout.backup_directory.glob("*")] == expected_suffixes
        assert layout.store_version_file.exists() == is_version_recorded
        assert_store_is_unchanged(old_home, released_files)
        old_home.start()
    [backups] = launches
    assert backups and all(read_dump(backup) == released_files for backup in backups)
    assert sorted(layout.backup_directory.iterdir()) == backups


def test_an_upgrade_resumes_after_a_kill_while_neo4j_opens_the_store(old_home, released_files):
    layout = old_home.layout
    with start_in_subprocess(old_home) as command:
        wait_until(lambda: "[neo4j/" in read_optional_text(layout.debug_log))
        command.kill()
        old_home.kill_process()
    assert "Started." not in layout.console_log.read_text()
    runs = old_home.run_query("MATCH (r:Run) RETURN r.id ORDER BY r.id")
    assert runs == ["demo", "recorded", "spans"]
    assert upgrade.read_store_version(layout) == get_neo4j_version()
    [backup] = list_backups(old_home)
    assert read_dump(backup) == released_files


def test_writes_of_the_old_server_after_an_interrupted_upgrade_are_backed_up(old_home, launches):
    old_home.start()
    with run_fake_server(old_home):
        get_store_path(old_home.layout, "./neostore.transaction.db.1").write_bytes(b"later")
        old_home.start()
    [earlier_backup] = launches[0]
    [later_backup] = set(launches[1]) - {earlier_backup}
    assert earlier_backup.exists()
    assert read_dump(later_backup)["./neostore.transaction.db.1"] == b"later"


def test_a_full_disk_stops_the_upgrade_at_the_backup(
    old_home, launches, released_files, monkeypatch
):
    def fill_disk(layout, file):
        file.write(b"incomplete")
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch:
        patch.setattr(upgrade, "write_store_dump", fill_disk)
        with pytest.raises(Unavailable, match=r"Cannot back up.*No space left.*store is unchanged"):
            old_home.start()
    assert launches == []
    assert list(old_home.layout.backup_directory.iterdir()) == []
    assert upgrade.read_store_version(old_home.layout) == "5.26"
    assert_store_is_unchanged(old_home, released_files)
    old_home.start()
    assert [read_dump(backup) for backup in launches[0]] == [released_files]


def test_a_store_that_an_unknown_process_has_open_is_not_upgraded(old_home, launches, monkeypatch):
    monkeypatch.setattr(upgrade, "STORE_LOCK_TIMEOUT_SECONDS", 0)
    with run_fake_server(old_home, "unknown"), pytest.raises(Unavailable, match="store_lock"):
        old_home.start()
    assert launches == list_backups(old_home) == []


def test_the_old_server_keeps_running_if_the_download_fails(old_home, tmp_path, monkeypatch):
    monkeypatch.setenv("DIG_TAG_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("DIG_TAG_MAVEN_URL", "no scheme")
    with run_fake_server(old_home) as old_server:
        with pytest.raises(Unavailable, match="Cannot download"):
            old_home.start()
        assert old_server.poll() is None


def test_stop_and_backup_do_not_upgrade(old_home, released_files, tmp_path):
    with run_fake_server(old_home):
        assert old_home.stop()
    old_home.backup(tmp_path / "store.dump")
    assert read_dump(tmp_path / "store.dump") == released_files
    assert upgrade.read_store_version(old_home.layout) == "5.26"
    assert_store_is_unchanged(old_home, released_files)


def test_a_store_of_a_newer_version_is_refused(old_home, launches):
    old_home.layout.store_version_file.write_text("2999.01.0\n")
    with pytest.raises(Unavailable, match=r"Neo4j 2999\.01\.0.*Upgrade dig-tag"):
        old_home.start()
    assert launches == list_backups(old_home) == []
