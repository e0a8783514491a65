"""Choosing the server's ports."""

import socket
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from dig_tag.errors import Unavailable
from dig_tag.server.layout import HOST, Ports

DEFAULT_PORTS = Ports(bolt=7687, http=7474)
EPHEMERAL_PORTS = Ports(0, 0)
MAX_EPHEMERAL_ATTEMPTS = 10


@contextmanager
def reserve_ports(preferred_ports: Ports) -> Iterator[Ports]:
    """Yield `preferred_ports`, with an ephemeral port in place of each that is unavailable.

    Neo4j binds its ports seconds after its launch. Until the block exits, a UDP socket with the
    same port number acts as a lock, so that a concurrent start for another home chooses others.
    """
    with ExitStack() as stack:
        locks = [stack.enter_context(_lock_port(port)) for port in preferred_ports]
        yield Ports(*(lock.getsockname()[1] for lock in locks))


def _lock_port(preferred_port: int) -> socket.socket:
    for port in [preferred_port, *[0] * MAX_EPHEMERAL_ATTEMPTS]:
        lock = socket.socket(type=socket.SOCK_DGRAM)
        try:
            with socket.socket() as probe:
                if sys.platform == "linux":  # The last server's connections may be in TIME_WAIT.
                    probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
                probe.bind((HOST, port))
                lock.bind(probe.getsockname())
            return lock
        except OSError as error:
            lock.close()
            cause = error
    raise Unavailable(f"Cannot find a free port on {HOST} for Neo4j: {cause}.")
