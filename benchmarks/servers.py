"""dig-tag, MLflow and Phoenix servers with one interface, on loopback and with empty stores."""

import os
import socket
import sqlite3
import subprocess
import sys
import threading
import time
from contextlib import closing, suppress
from pathlib import Path

import httpx
import psutil

import dig_tag
from benchmarks.measure import measure_median_seconds
from dig_tag.server import ManagedServer

HOST = "127.0.0.1"


class BenchmarkServer:
    headers = ()
    health_path = "/health"

    def __init__(self, home, bin_directory):
        self.home, self.bin_directory, self.peak_memory = home, bin_directory, 0
        with socket.create_server((HOST, 0)) as port_socket:
            self.port = port_socket.getsockname()[1]
        self.url = f"http://{HOST}:{self.port}"
        self.client = httpx.Client(base_url=self.url, timeout=120, trust_env=False)
        self.stopped = threading.Event()

    def __enter__(self):
        env = {"PATH": f"{self.bin_directory}{os.pathsep}{os.defpath}", "HOME": str(self.home)}
        with (self.home / "log").open("w") as log:
            self.process = psutil.Popen(
                self.build_command(),
                env=env | self.build_environment(),
                cwd=self.home,
                stdout=log,
                stderr=log,
            )
        while not self._is_healthy():
            if self.process.poll() is not None:
                raise RuntimeError((self.home / "log").read_text())
            time.sleep(0.25)
        for _ in range(60):  # Waits up to 60 s for start-up CPU load to end.
            if psutil.cpu_percent(1) < 25:
                break
        threading.Thread(target=self._sample_memory, daemon=True).start()
        return self

    def __exit__(self, *_):
        self.stopped.set()
        running = self.list_processes()
        for process in running:
            with suppress(psutil.Error):
                process.kill()
        psutil.wait_procs(running, 5)

    def list_processes(self):
        return [self.process, *self.process.children(recursive=True)]

    def send_request(self, body):
        headers = {"Content-Type": "application/x-protobuf", **dict(self.headers)}
        while (reply := self.client.post("/v1/traces", content=body, headers=headers)).is_error:
            if reply.status_code not in (429, 502, 503, 504):
                reply.raise_for_status()
            time.sleep(1)

    def _is_healthy(self):
        with suppress(httpx.TransportError):
            return self.client.get(self.health_path).is_success

    def _sample_memory(self):
        while not self.stopped.wait(1):
            with suppress(psutil.Error):  # PSS counts shared pages once.
                used_bytes = sum(
                    process.memory_full_info().pss for process in self.list_processes()
                )
                self.peak_memory = max(self.peak_memory, used_bytes)


class DigTagServer(BenchmarkServer):
    def build_command(self):
        return [sys.executable, "-m", "dig_tag", "serve", "--port", str(self.port)]

    def build_environment(self):
        return {
            "DIG_TAG_HOME": str(self.home),
            "DIG_TAG_CACHE": str(dig_tag.settings.get_cache_directory()),
        }

    def list_processes(self):
        pid = ManagedServer(self.home).status().pid
        return [self.process, *([psutil.Process(pid)] if pid else [])]

    def has_span_count(self, count):
        health = self.client.get("/health").json()
        return health["spans"] == count and health["backlog"] == 0

    def query_delegations(self):
        with dig_tag.connect(home=self.home) as store:
            duration = measure_median_seconds(lambda: store.query("delegations"), 3)
            return duration, store.table("delegations").rows

    def measure_disk_usage(self):
        """Stop the server, and return the bytes of the store and of the transaction log."""
        ManagedServer(self.home).stop()
        directories = (
            self.home / "neo4j" / "data" / name / "neo4j" for name in ("databases", "transactions")
        )
        return [
            sum(file.stat().st_size for file in directory.rglob("*") if file.is_file())
            for directory in directories
        ]


class PeerServer(BenchmarkServer):
    def has_span_count(self, count):
        time.sleep(0.25)
        return self._query_scalar("SELECT count(*) FROM spans") >= count

    def query_delegations(self):
        script = Path(__file__).with_name("peer_query.py")
        arguments = [self.bin_directory / "python", script, self.product, self.url]
        env = self.build_environment() | {"HOME": str(self.home)}
        duration, *rows = subprocess.check_output(arguments, env=env, text=True).splitlines()
        return float(duration), [
            [sender, recipient, int(count)] for sender, recipient, count in map(str.split, rows)
        ]

    def measure_disk_usage(self):
        log = self.home / "store.db-wal"
        size = self._query_scalar("PRAGMA page_count") * self._query_scalar("PRAGMA page_size")
        return [size, log.stat().st_size if log.exists() else 0]

    def _query_scalar(self, query):
        with closing(sqlite3.connect(self.home / "store.db", timeout=60)) as database:
            return database.execute(query).fetchone()[0]


class MlflowServer(PeerServer):
    product = "MLflow"
    headers = (("x-mlflow-experiment-id", "0"),)

    def build_command(self):
        address_options = ["--host", HOST, "--port", str(self.port)]
        # On two cores, one worker and no job runner is MLflow's fastest and smallest set-up.
        options = ["--workers", "1", "--backend-store-uri", "sqlite:///store.db"]
        return [self.bin_directory / "mlflow", "server", *address_options, *options]

    def build_environment(self):
        return {
            "MLFLOW_DISABLE_TELEMETRY": "true",
            "DO_NOT_TRACK": "true",
            "MLFLOW_MODEL_CATALOG_URI": "",
            "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
        }

    def has_span_count(self, count):  # No polling delay: MLflow commits before it replies.
        return self._query_scalar("SELECT count(*) FROM spans") >= count


class PhoenixServer(PeerServer):
    product = "Phoenix"
    health_path = "/healthz"
    # Its gRPC listener ignores --host and would listen on every interface.
    LAUNCHER_WITHOUT_GRPC = """
from phoenix.server import grpc_server, main
construct = grpc_server.GrpcServer.__init__
def construct_disabled(self, *args, **options):
    construct(self, *args, **options | {"disabled": True})
grpc_server.GrpcServer.__init__ = construct_disabled
main.main()
"""

    def build_command(self):
        address_options = ["--host", HOST, "--port", str(self.port)]
        return [
            self.bin_directory / "python",
            "-c",
            self.LAUNCHER_WITHOUT_GRPC,
            "serve",
            *address_options,
        ]

    def build_environment(self):
        variables = {
            "HOST": HOST,
            "PORT": str(self.port),
            "WORKING_DIR": str(self.home),
            "SQL_DATABASE_URL": f"sqlite:///{self.home / 'store.db'}",
            "TELEMETRY_ENABLED": "false",
            "ALLOW_EXTERNAL_RESOURCES": "false",
            "DISABLE_AGENT_ASSISTANT": "true",
            "ALLOWED_SANDBOX_PROVIDERS": "NONE",
        }
        return {f"PHOENIX_{name}": value for name, value in variables.items()}
