"""The command line, with small batches and a pause in the middle of each multi-batch load.

The pause creates the file named by PAUSE_FILE, and ends when a test deletes it.
"""

import os
import runpy
import time
from itertools import count
from pathlib import Path

from dig_tag.store import bulk
from tests.killing import SMALL_BATCH_WEIGHT

write_hidden_run = bulk.write_hidden_run
pause_file = Path(os.environ["PAUSE_FILE"])
paused_run_ids = set()


def write_with_pause(db, graph, batches, check):
    transaction_numbers = count(1)

    def check_and_pause(tx):
        check(tx)
        # The first transaction has committed by now, and this one has not.
        if next(transaction_numbers) == 3 and graph.run.id not in paused_run_ids:
            paused_run_ids.add(graph.run.id)
            pause_file.touch()
            while pause_file.exists():
                time.sleep(0.02)

    write_hidden_run(db, graph, batches, check_and_pause)


bulk.write_hidden_run, bulk.BATCH_WEIGHT = write_with_pause, SMALL_BATCH_WEIGHT
runpy.run_module("dig_tag", run_name="__main__")
