from pathlib import Path

import pytest

from dig_tag import settings
from dig_tag.errors import BadInput
from dig_tag.server.config import build_config
from dig_tag.server.layout import HomeLayout, Ports


def build_config_with(home, overrides):
    layout = HomeLayout(home)
    layout.user_config_file.write_bytes(overrides)
    return build_config(layout, Ports(1, 2))


def test_overrides_with_a_byte_order_mark_and_crlf(tmp_path):
    text, flags = build_config_with(
        tmp_path,
        b"\xef\xbb\xbfserver.memory.pagecache.size = 4g\r\n\r\n# a comment\r\n"
        b"server.jvm.additional=-Da=1\r\nserver.jvm.additional=-Db=2\r\n",
    )
    assert [line for line in text.splitlines() if "pagecache" in line] == [
        "server.memory.pagecache.size=4g"
    ]
    assert flags[-2:] == ["-Da=1", "-Db=2"]


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (b"\nheap 4g", "line 2: expected NAME=VALUE"),
        (b"server.default_listen_address=0.0.0.0", "line 1: dig-tag sets"),
        (b"server.fleet_discovery.enabled=true", "line 1: dig-tag sets"),
        ("a=b".encode("utf-16"), "not UTF-8"),
    ],
)
def test_invalid_overrides(tmp_path, overrides, message):
    with pytest.raises(BadInput, match=message):
        build_config_with(tmp_path, overrides)


def test_home_and_cache_directories(monkeypatch):
    monkeypatch.setenv("DIG_TAG_HOME", "~/traces")
    monkeypatch.setenv("DIG_TAG_CACHE", "jars")
    assert (settings.get_home_directory(), settings.get_cache_directory()) == (
        Path.home() / "traces",
        Path.cwd() / "jars",
    )
    monkeypatch.setenv("DIG_TAG_HOME", "")
    assert settings.get_home_directory().name == "dig-tag"


def test_the_address_comes_from_the_environment(monkeypatch):
    for name in ("URI", "USERNAME", "DATABASE"):
        monkeypatch.delenv(f"NEO4J_{name}", raising=False)
    monkeypatch.setenv("NEO4J_PASSWORD", "hunter2")
    assert settings.get_configured_address() is None
    monkeypatch.setenv("NEO4J_URI", "neo4j+s://example.test")
    address = settings.get_configured_address()
    assert address.uri == "neo4j+s://example.test"
    assert (address.username, address.password) == ("neo4j", "hunter2")
    assert address.database is None
    assert "hunter2" not in repr(address)
