import re
import subprocess
import sys
import time

import httpx
import pytest

PROTOBUF = {"Content-Type": "application/x-protobuf"}


class ReceiverProcess:
    """A real `dig-tag serve` on a free loopback port."""

    def __init__(self, env, log_path, *options, module="dig_tag"):
        command = [sys.executable, "-m", module, "serve", "--port", "0", *options]
        with log_path.open("w") as stderr:
            self.process = subprocess.Popen(command, env=env, stderr=stderr)
        try:
            url_match = wait_until(
                lambda: re.search(r"(http://\S+)/v1/traces", log_path.read_text()), 90
            )
        except BaseException:
            self.process.kill()
            self.process.wait()
            raise
        self.client = httpx.Client(base_url=url_match[1], timeout=60, trust_env=False)

    def post_traces(self, body, **headers):
        headers = {name.replace("_", "-").title(): value for name, value in headers.items()}
        return self.client.post("/v1/traces", content=body, headers=PROTOBUF | headers)

    def send_requests(self, *bodies):
        for body in bodies:
            assert self.post_traces(body).status_code == 200

    def wait_until_idle(self):
        wait_until(lambda: self.client.get("/health").json().get("backlog") == 0)

    def kill_process(self):
        self.process.kill()
        self.process.wait()
        self.client.close()


def wait_until(condition, timeout=60):
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        assert time.monotonic() < deadline, f"the condition was still false after {timeout} s"
        time.sleep(0.05)
    return result


@pytest.fixture(scope="module")
def shared_receiver(env, shared_store, tmp_path_factory):
    receiver = ReceiverProcess(env, tmp_path_factory.mktemp("receiver") / "log")
    yield receiver
    receiver.kill_process()


@pytest.fixture
def receiver(shared_receiver, store):
    yield shared_receiver
    shared_receiver.wait_until_idle()


@pytest.fixture
def launch_receiver(tmp_path):
    receivers = []

    def launch_receiver(env, *options):
        receivers.append(ReceiverProcess(env, tmp_path / f"log{len(receivers)}", *options))
        return receivers[-1]

    yield launch_receiver
    for receiver in receivers:
        receiver.kill_process()


def count_delegations(store):
    return {(a, b): n for a, b, n in store.table("delegations").rows}
