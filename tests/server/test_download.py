import hashlib
import io
import socket
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from dig_tag.errors import Unavailable
from dig_tag.server import distribution, jars

CONTENT = {f"org/example/{name}.jar": name.encode() * 50_000 for name in "abc"}
JARS = [
    jars.LockedJar(path, len(body), hashlib.sha256(body).hexdigest())
    for path, body in CONTENT.items()
]
EXPECTED_FILES = {jar.name: CONTENT[jar.path] for jar in JARS}


class MirrorHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        path = self.path.removeprefix("/maven/")
        self.server.encode_requests.append(path)
        body = self.server.content[path]
        faults = self.server.faults if path.endswith("b.jar") else []
        fault = faults.pop(0) if faults else None
        self.send_response(404 if fault == "absent" else 200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write({"truncated": body[:100], "corrupt": body.upper()}.get(fault, body))

    def log_message(self, *_):
        pass


@pytest.fixture
def mirror(monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), MirrorHandler) as server:
        server.encode_requests, server.faults = [], []
        server.content = dict(CONTENT)
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        url = f"http://user:hunter2@127.0.0.1:{server.server_port}/maven"
        monkeypatch.setenv("DIG_TAG_MAVEN_URL", url)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield server
        server.shutdown()


def read_files(directory):
    return {file.name: file.read_bytes() for file in directory.iterdir()}


def test_only_missing_or_corrupt_jars_are_downloaded(mirror, tmp_path, capsys):
    jars.download_missing_jars(JARS, tmp_path)
    assert read_files(tmp_path) == EXPECTED_FILES
    output = capsys.readouterr()
    assert not output.out
    assert "Downloading Neo4j" in output.err

    mirror.encode_requests.clear()
    (tmp_path / "a.jar").write_bytes(EXPECTED_FILES["a.jar"].upper())
    (tmp_path / "b.jar").rename(tmp_path / ".killed.part")
    jars.download_missing_jars(JARS, tmp_path)
    assert sorted(mirror.encode_requests) == [JARS[0].path, JARS[1].path]
    assert read_files(tmp_path) == EXPECTED_FILES


def test_concurrent_installations_download_each_jar_once(mirror, tmp_path, monkeypatch):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr("browser/index.html", "<script></script>")
    path, body = "org/example/neo4j-browser-0.jar", buffer.getvalue()
    mirror.content[path] = body
    locked_jars = [*JARS, jars.LockedJar(path, len(body), hashlib.sha256(body).hexdigest())]
    monkeypatch.setattr(distribution, "read_locked_jars", lambda: locked_jars)
    monkeypatch.setenv("DIG_TAG_CACHE", str(tmp_path))
    with ThreadPoolExecutor(4) as pool:
        futures = [pool.submit(distribution.install_distribution) for _ in range(4)]
    [browser_jar] = {future.result().browser_jar for future in futures}
    assert sorted(mirror.encode_requests) == sorted(mirror.content)
    assert read_files(browser_jar.parent) == EXPECTED_FILES | {browser_jar.name: body}


def test_transient_faults_are_retried(mirror, tmp_path):
    mirror.faults += ["truncated", "corrupt"]
    jars.download_missing_jars(JARS, tmp_path)
    assert read_files(tmp_path) == EXPECTED_FILES


@pytest.mark.parametrize(
    ("fault", "cause"),
    [("corrupt", "SHA-256"), ("truncated", "closed connection"), ("absent", "404")],
)
def test_a_persistent_fault_is_named_and_leaves_no_corrupt_file(mirror, tmp_path, fault, cause):
    mirror.faults += [fault] * jars.MAX_ATTEMPTS
    with pytest.raises(Unavailable, match=rf"b\.jar.*{cause}") as failure:
        jars.download_missing_jars(JARS, tmp_path)
    assert "hunter2" not in str(failure.value)
    assert "b.jar" not in read_files(tmp_path)
    assert read_files(tmp_path).items() <= EXPECTED_FILES.items()


def test_an_unreachable_mirror_is_reported(new_server, tmp_path, monkeypatch):
    monkeypatch.setenv("DIG_TAG_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with socket.socket() as closed_port:  # Bound but not listening, so connections are refused.
        closed_port.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed_port.getsockname()[1]}"
        monkeypatch.setenv("DIG_TAG_MAVEN_URL", url)
        with pytest.raises(Unavailable, match=r"Cannot download.*refused.*DIG_TAG_MAVEN_URL"):
            new_server.start()


@pytest.mark.parametrize("url", ["no scheme", "http://127.0.0.1:port"])
def test_an_invalid_mirror_url_is_reported(tmp_path, monkeypatch, url):
    monkeypatch.setenv("DIG_TAG_MAVEN_URL", url)
    with pytest.raises(Unavailable, match="DIG_TAG_MAVEN_URL"):
        jars.download_missing_jars(JARS, tmp_path)


def test_locked_jars_have_distinct_file_names():
    names = [jar.name for jar in jars.read_locked_jars()]
    assert len(set(names)) == len(names) > 200
