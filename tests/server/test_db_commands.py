import json
import os
import socket
from contextlib import contextmanager
from pathlib import Path

import pytest

from dig_tag.errors import Unavailable
from dig_tag.server import ManagedServer
from tests.server.helpers import run_db_command

UNPRIVILEGED_UID = 65534


@contextmanager
def drop_root_privileges():
    """File permissions do not apply to root."""
    original_uid = os.geteuid()
    os.seteuid(original_uid or UNPRIVILEGED_UID)
    try:
        yield
    finally:
        os.seteuid(original_uid)


def assert_every_method_reports(home, cause):
    server = ManagedServer(home)
    for method, arguments in [
        (server.status, []),
        (server.start, []),
        (server.stop, []),
        (server.backup, [home.with_name("store.dump")]),
        (server.restore, [os.devnull]),
    ]:
        with pytest.raises(Unavailable, match=f"{cause}.*{home}.*DIG_TAG_HOME"):
            method(*arguments)


def test_start_names_the_password_file_without_printing_the_password(primary):
    result = run_db_command(primary, "start", "--json")
    output, address = json.loads(result.stdout), primary.start()
    assert (output["running"], output["uri"]) == (True, address.uri)
    assert Path(output["password_file"]).read_text().strip() == address.password
    assert address.password not in result.stdout + result.stderr


def test_backup_restarts_a_running_server(primary, tmp_path):
    address = primary.start()
    path = tmp_path / "store.dump"
    output = json.loads(run_db_command(primary, "backup", path, "--json").stdout)
    assert output["bytes"] == path.stat().st_size > 0
    status = json.loads(run_db_command(primary, "status", "--json").stdout)
    assert (status["running"], status["uri"]) == (True, address.uri)


def test_backup_and_restore_are_refused_while_neo4j_uri_is_set(new_server, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        variables = {"NEO4J_URI": f"bolt://127.0.0.1:{listener.getsockname()[1]}"}
        status = run_db_command(new_server, "status", "--json", **variables)
        assert json.loads(status.stdout)["running"] is False
        assert "only to the managed server" in status.stderr
        for action in ("backup", "restore"):
            result = run_db_command(new_server, action, tmp_path / "store.dump", **variables)
            assert result.returncode == 1
            assert "unset NEO4J_URI" in result.stderr
    assert not new_server.layout.home.exists()


def test_an_inaccessible_home_is_reported(tmp_path):
    # This case comes first because it also resolves the lazy imports, which may require root.
    (regular_file := tmp_path / "file").touch()
    assert_every_method_reports(regular_file, "(Not a directory|File exists)")

    (unreadable_home := tmp_path / "home").mkdir(mode=0)
    try:
        with drop_root_privileges():
            assert_every_method_reports(unreadable_home, "Permission denied")
    finally:
        unreadable_home.chmod(0o700)


def test_status_of_an_inaccessible_home_prints_no_traceback(tmp_path):
    (home := tmp_path / "home").symlink_to(home)
    result = run_db_command(ManagedServer(home), "status")
    assert result.returncode == 1
    assert "DIG_TAG_HOME" in result.stderr
    assert "Traceback" not in result.stderr
