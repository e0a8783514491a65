"""Waiting for events. Neo4j has no notifications, so both mechanisms poll the run's revision."""

import inspect
import logging
import threading
import time
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Self
lazy import asyncio

from dig_tag.errors import DigTagError, Unavailable
from dig_tag.live.activation import Activation
from dig_tag.live.items import Event

POLL_INTERVAL_SECONDS = 0.05

log = logging.getLogger("dig_tag")


class Subscription:
    """Calls `callback` once for each new event in an agent's inbox, in order of arrival."""

    def __init__(
        self,
        agent: str,
        callback: Callable[[Event], object],
        get_revision: Callable[[], int | None],
        read_inbox: Callable[[str, int], list[Event]],
    ) -> None:
        self._agent, self._callback = agent, callback
        self._get_revision, self._read_inbox = get_revision, read_inbox
        self._revision = get_revision()
        self._inbox_offset = len(read_inbox(agent, 0))
        self._cancelled = threading.Event()
        self._thread = threading.Thread(
            target=self._poll_inbox, name=f"inbox of {agent}", daemon=True
        )
        self._thread.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.cancel()

    def cancel(self) -> None:
        """Stop polling, after the callback has received every event that has already arrived."""
        self._cancelled.set()
        if threading.current_thread() is not self._thread:
            self._thread.join()

    def _poll_inbox(self) -> None:
        is_last_poll = False
        while not is_last_poll:
            is_last_poll = self._cancelled.wait(POLL_INTERVAL_SECONDS)
            try:
                self._dispatch_new_events()
            except DigTagError as error:
                log.warning("cannot read the inbox of %s: %s", self._agent, error)
                is_last_poll = is_last_poll or not isinstance(error, Unavailable)

    def _dispatch_new_events(self) -> None:
        if (revision := self._get_revision()) == self._revision:
            return
        for event in self._read_inbox(self._agent, self._inbox_offset):
            self._inbox_offset += 1
            try:
                self._callback(event)
            except Exception:
                log.exception("the callback for %s failed on event %s", self._agent, event.id)
        self._revision = revision


async def run_handlers(
    handlers: Mapping[str, Callable[[Activation], Any]],
    idle_timeout: float | None,
    get_revision: Callable[[], int | None],
    find_waiting_agents: Callable[[Iterable[str]], list[str]],
    open_activation: Callable[[str], Activation],
) -> None:
    """Run each agent's handler whenever it has pending events, until `idle_timeout` expires."""

    async def run_handler(agent: str) -> None:
        handler = handlers[agent]
        with open_activation(agent) as activation:
            if inspect.iscoroutinefunction(handler):
                await handler(activation)
            elif inspect.isawaitable(result := await asyncio.to_thread(handler, activation)):
                await result

    running: dict[str, asyncio.Task[None]] = {}
    revision, last_active = None, time.monotonic()
    try:
        while True:
            if revision != (revision := get_revision()):
                for agent in find_waiting_agents(name for name in handlers if name not in running):
                    running[agent] = asyncio.create_task(run_handler(agent))
            if running:
                await asyncio.wait(
                    running.values(), timeout=POLL_INTERVAL_SECONDS, return_when="FIRST_COMPLETED"
                )
                for agent in [agent for agent, task in running.items() if task.done()]:
                    running.pop(agent).result()
                    revision = None
                last_active = time.monotonic()
            elif idle_timeout is not None and time.monotonic() - last_active >= idle_timeout:
                return
            else:
                await asyncio.sleep(POLL_INTERVAL_SECONDS)
    finally:
        for task in running.values():
            task.cancel()
        await asyncio.gather(*running.values(), return_exceptions=True)
