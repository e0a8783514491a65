"""Running the receiver until it is interrupted."""

import gc
import ipaddress
import socket
import sys
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import replace
from functools import partial

import uvicorn

from dig_tag.errors import BadInput, Unavailable
from dig_tag.receiver.app import OtlpEndpoint
from dig_tag.receiver.ingestor import SpanIngestor
from dig_tag.store import spans
from dig_tag.store.database import Database
lazy from dig_tag.server import ManagedServer

RETRY_TIMEOUT_SECONDS = 1.5  # The sender retries too, and should learn of an outage soon.


def create_listener(host: str, port: int, token: str | None) -> socket.socket:
    try:
        family, _, _, _, address = min(socket.getaddrinfo(host, port, type=socket.SOCK_STREAM))
        if not token and not ipaddress.ip_address(address[0]).is_loopback:
            raise BadInput(f"listening on {host} needs a bearer token; set DIG_TAG_TOKEN")
        listener = socket.create_server(address, family=family)
    except OSError as error:
        raise Unavailable(
            f"cannot listen on {host}, port {port}: {error.strerror}; choose another with --port"
        ) from None
    # Accepted sockets inherit this. Without it, a response body waits 40 ms for a delayed ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def run_receiver(
    store_db: Database,
    server: ManagedServer | None,
    listener: socket.socket,
    token: str | None,
    redact: bool,
    on_ready: Callable[[str], None],
) -> None:
    """Receive spans on `listener`. `server` is the managed server of `store_db`, if any."""
    db = Database(store_db.address, RETRY_TIMEOUT_SECONDS)
    spans.plan_receiver_statements(db)
    ingestor = SpanIngestor(db, redact, partial(_follow_restart, server, db))

    @asynccontextmanager
    async def manage_lifespan(_: object) -> AsyncIterator[None]:
        host, port = listener.getsockname()[:2]
        on_ready(f"http://{f'[{host}]' if ':' in host else host}:{port}")
        yield
        ingestor.close()
        db.close()

    app = OtlpEndpoint(ingestor, token or None).create_app(manage_lifespan)
    gc.freeze()  # Otherwise each collection would rescan the imported libraries.
    gc.set_threshold(50_000)
    sys.setswitchinterval(0.001)  # Lets a thread resume soon after Neo4j responds.
    config = uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=10)
    uvicorn.Server(config).run([listener])


def _follow_restart(server: ManagedServer | None, db: Database) -> None:
    """Update the address of `db`, because the managed server may restart on another port."""
    uri = server.status().uri if server else None
    if uri and uri != db.address.uri:
        db.change_address(replace(db.address, uri=uri))
