"""The built wheel contains the same files as the source tree."""

import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).parents[1]
PACKAGES = {"dig_tag": "dig_tag", "cypher": "dig_tag/cypher", "loaders": "dig_tag/loaders"}


def test_wheel_contains_every_file_and_runs_the_demo(tmp_path, store, env):
    source = tmp_path / "source"
    for directory in PACKAGES:
        ignore_caches = shutil.ignore_patterns("__pycache__")
        shutil.copytree(ROOT / directory, source / directory, symlinks=True, ignore=ignore_caches)
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, source)
    expected_names = {
        f"{wheel_directory}/{path.relative_to(source / directory).as_posix()}"
        for directory, wheel_directory in PACKAGES.items()
        for path in (source / directory).rglob("*")
        if path.is_file()
    }
    build_script = "import setuptools.build_meta as backend; backend.build_wheel('..')"
    subprocess.run(
        [sys.executable, "-c", build_script], cwd=source, check=True, capture_output=True
    )
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        assert {name for name in wheel.namelist() if ".dist-info" not in name} == expected_names
        wheel.extractall(tmp_path / "site")

    shutil.rmtree(source)
    demo_script = (
        "from dig_tag import cli, loaders; print(cli.__file__, loaders.__file__); cli.main()"
    )
    command = [sys.executable, "-c", demo_script, "demo"]
    stdout = subprocess.check_output(command, cwd=tmp_path / "site", env=env, text=True)
    assert stdout.count(str(tmp_path / "site")) == 2
    assert "dig-tag ingest ~/.claude/projects" in stdout
