"""Running an operation in a child process that is killed at a chosen statement."""

import multiprocessing
import os
import signal
from itertools import count

import dig_tag
from dig_tag.store import bulk, deletion
from dig_tag.store.database import Transaction

SMALL_BATCH_WEIGHT = 40  # Lets a small input need several transactions.
SMALL_DELETE_BATCH_SIZE = 100

_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(["dig_tag.api", "dig_tag.archive", "dig_tag.receiver.ingestor"])


def kill_at_statement(address, statement_path, occurrence, operation, *arguments):
    """SIGKILL `operation(store, *arguments)` after a statement has run, and before it commits.

    Fails unless the child reached that occurrence of the statement, counted from 1.
    """
    child_arguments = (address, statement_path, occurrence, operation, arguments)
    child = _CONTEXT.Process(target=_run_until_statement, args=child_arguments)
    child.start()
    child.join()
    assert child.exitcode == -signal.SIGKILL, f"{statement_path} #{occurrence} was never reached"
    child.close()


def _run_until_statement(address, statement_path, occurrence, operation, arguments):
    run_statement, occurrences = Transaction.run_statement, count(1)

    def run_then_kill(tx, path, /, **parameters):
        rows = run_statement(tx, path, **parameters)
        if path == statement_path and next(occurrences) == occurrence:
            os.kill(os.getpid(), signal.SIGKILL)
        return rows

    Transaction.run_statement, bulk.BATCH_WEIGHT = run_then_kill, SMALL_BATCH_WEIGHT
    deletion.MAX_NODES_PER_BATCH = SMALL_DELETE_BATCH_SIZE
    with dig_tag.connect(address.uri, address.username, address.password) as store:
        operation(store, *arguments)
