"""Processes that outlive the command that starts them."""

import subprocess
import sys
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path

import psutil

if sys.platform == "win32":
    CREATION_FLAGS = subprocess.DETACHED_PROCESS | subprocess.CREATE_NEW_PROCESS_GROUP
else:
    CREATION_FLAGS = 0


def spawn_detached(
    command: Sequence[str],
    working_directory: Path,
    environment: Mapping[str, str],
    output_descriptor: int = subprocess.DEVNULL,
) -> psutil.Process:
    """Run `command` in a new session, so that it inherits no pipe and gets no terminal signal."""
    child = subprocess.Popen(
        command,
        cwd=working_directory,
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=output_descriptor,
        stderr=output_descriptor,
        start_new_session=True,
        creationflags=CREATION_FLAGS,
        umask=0o077,
    )
    process = psutil.Process(child.pid)
    threading.Thread(target=child.wait, daemon=True).start()  # Reaps the child when it exits.
    return process


def is_alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
