"""Java's class data sharing archive, which saves about a third of the CPU time of a start.

While the cache has no archive, a server lists the classes that it loads, and a background process
builds the archive from that list. Java's automatic archive and its AOT cache are instead written
when the JVM exits, which would delay a stop by many seconds.
"""

import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import filelock
import psutil

from dig_tag.server.background import is_alive, spawn_detached
from dig_tag.server.distribution import Distribution, compute_fingerprint, find_java
from dig_tag.server.tuning import JVM_ACCESS_FLAGS

CLASS_LIST_NAME = "classes.txt"  # In the server's working directory.
RECORDING_SECONDS = 20
QUERY_CLASS = b"org/neo4j/cypher/internal/runtime/interpreted/pipes/ProduceResultsPipe"
MAX_LINE_LENGTH = 4000  # Java writes longer lines than it can read back.


def get_archive_path(distribution: Distribution) -> Path:
    # Java accepts an archive only with the runtime and the jar files that it was built from.
    inputs = [(jar, jar.stat().st_mtime_ns) for jar in distribution.server_jars]
    release = (Path(find_java()).parents[1] / "release").read_bytes()
    return distribution.directory / f"classes-{compute_fingerprint([release, inputs])}.jsa"


def get_archive_flags(distribution: Distribution) -> list[str]:
    if (archive := get_archive_path(distribution)).exists():
        # If the archive fails verification, Java starts without it.
        return [f"-XX:SharedArchiveFile={archive}", "-XX:+VerifySharedSpaces"]
    return [f"-XX:DumpLoadedClassList={CLASS_LIST_NAME}"]


def schedule_archive_build(
    distribution: Distribution, server: psutil.Process, neo4j_home: Path
) -> None:
    if not (archive := get_archive_path(distribution)).exists():
        arguments = map(str, [server.pid, neo4j_home / CLASS_LIST_NAME, archive])
        # An archive's class path may contain no directory, but a server's may extend it.
        class_path = {"CLASSPATH": os.pathsep.join(map(str, distribution.server_jars))}
        environment = distribution.build_environment(neo4j_home) | class_path
        command = [sys.executable, "-m", __name__, *arguments]
        spawn_detached(command, distribution.directory, environment)


def _wait_for_class_list(server_pid: int, path: Path) -> bytes:
    deadline = time.monotonic() + RECORDING_SECONDS
    with path.open("rb") as file:
        with suppress(psutil.NoSuchProcess):
            server = psutil.Process(server_pid)
            while is_alive(server) and time.monotonic() < deadline:
                time.sleep(0.1)
        return file.read()


def _build_archive(class_list: bytes, archive: Path) -> None:
    """Build `archive`, unless another process is building it or the server ran no query."""
    directory = archive.parent
    with suppress(filelock.Timeout), filelock.FileLock(directory / "classes.lock", 0):
        if archive.exists() or QUERY_CLASS not in class_list:
            return
        lines = class_list.split(b"\n")[:-1]  # The last line may be incomplete.
        list_file, partial_file = directory / CLASS_LIST_NAME, directory / "classes.part"
        list_file.write_bytes(
            b"".join(line + b"\n" for line in lines if len(line) < MAX_LINE_LENGTH)
        )
        options = [f"-XX:SharedClassListFile={list_file}", f"-XX:SharedArchiveFile={partial_file}"]
        options += JVM_ACCESS_FLAGS  # If they differ from the server's, Java logs errors.
        subprocess.run([find_java(), "-Xshare:dump", "-XX:+UseSerialGC", *options], check=True)
        for stale_file in [list_file, *directory.glob("*.jsa")]:
            stale_file.unlink()
        partial_file.rename(archive)


if __name__ == "__main__":
    psutil.Process().nice(getattr(psutil, "IDLE_PRIORITY_CLASS", 19))  # The name is Windows-only.
    _build_archive(_wait_for_class_list(int(sys.argv[1]), Path(sys.argv[2])), Path(sys.argv[3]))
