import os
import subprocess
from dataclasses import replace

from dig_tag.server import class_archive
from dig_tag.server.distribution import find_java, install_distribution
from dig_tag.server.tuning import JVM_ACCESS_FLAGS


def test_java_uses_the_archive_and_ignores_a_corrupt_one(tmp_path, monkeypatch):
    distribution = replace(install_distribution(), directory=tmp_path)
    archive = class_archive.get_archive_path(distribution)
    monkeypatch.setenv("CLASSPATH", os.pathsep.join(map(str, distribution.server_jars)))

    def read_java_version():
        flags = class_archive.get_archive_flags(distribution)
        command = [find_java(), *flags, *JVM_ACCESS_FLAGS, "-XX:+UseSerialGC", "--version"]
        environment = distribution.build_environment(tmp_path)
        return subprocess.check_output(command, env=environment, cwd=tmp_path, text=True)

    assert "sharing" not in read_java_version()
    class_list = (tmp_path / class_archive.CLASS_LIST_NAME).read_bytes()
    class_archive._build_archive(class_list, archive)
    assert not archive.exists()  # No query has run.

    class_list += class_archive.QUERY_CLASS + b"\n" + b"x" * 5000 + b"\n@lambda-pro"
    class_archive._build_archive(class_list, archive)
    output = read_java_version()
    assert "sharing" in output
    assert "[error]" not in output

    archive.chmod(0o600)
    archive.write_bytes(archive.read_bytes()[:100_000].ljust(archive.stat().st_size, b"x"))
    assert "sharing" not in read_java_version()
