"""Export and report tests that empty the database, and so cannot share `sample_store`."""

import threading
from concurrent.futures import ThreadPoolExecutor

from benchmarks.workloads import WorkloadBuilder
from dig_tag import demo


def test_export_command_prints_a_csv_table(cli, store):
    demo.load_demo_run(store.db)
    output = cli("export", "demo", "--as", "csv", "--table", "agents").stdout
    assert output.splitlines()[:2] == ["run,id,name,seq", "demo,lead,lead,1"]


def test_report_command_writes_a_file_only_for_an_existing_run(cli, load_run, tmp_path):
    load_run("empty", WorkloadBuilder("empty", ["a"]).records)
    path = tmp_path / "out.html"
    assert cli("report", "last", "-o", path, "--json").json == {"run": "empty", "file": str(path)}
    assert "default-src 'none'" in path.read_text()
    assert "no run 'other'" in cli("report", "other", "-o", tmp_path / "x.html", status=1).stderr
    assert list(tmp_path.iterdir()) == [path]


def test_export_of_a_live_run_is_a_consistent_snapshot(store):
    started, stop_requested = threading.Event(), threading.Event()

    def record_until_stopped():
        with store.record("busy") as run:
            while not stop_requested.is_set():
                with run.activation("ana") as ana:
                    ana.update(ana.open("goal"), "done")
                started.set()

    with ThreadPoolExecutor() as pool:
        writer = pool.submit(record_until_stopped)
        try:
            assert started.wait(60)
            graphs = [store.networkx("busy") for _ in range(5)]
        finally:
            stop_requested.set()
        writer.result()
    for graph in graphs:
        calls = [node for node, label in graph.nodes(data="type") if label == "Call"]
        assert len(calls) == graph.nodes["Run:busy"]["calls"]


def test_the_browser_command(cli, store):
    demo.load_demo_run(store.db)
    assert cli("browser", "last", "--json").json["run"] == "demo"
    result = cli("browser", "--no-open")
    assert "/browser/?" in result.stdout
    assert "Sign in as neo4j" in result.stderr
