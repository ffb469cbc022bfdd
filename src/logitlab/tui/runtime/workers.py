"""The one way that work leaves the app's thread: a Textual thread worker, with its result posted back."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

from textual.app import App

from logitlab.errors import Cancelled

T = TypeVar("T")


class Workers:
    def __init__(self, app: App[None], on_main: Callable[[Callable[[], None]], None]) -> None:
        """`on_main` runs a function on the app's thread, as a command would be run."""
        self._app, self.on_main = app, on_main

    def run(self, work: Callable[[], T], done: Callable[[Callable[[], T]], None]) -> None:
        """`done` gets a function that returns the result, or raises what the work raised."""

        def in_thread() -> None:
            outcome: Future[T] = Future()
            _settle(outcome, work)
            self.on_main(partial(_unless_cancelled, done, outcome.result))

        asyncio.get_running_loop().set_default_executor(_DAEMONS)
        self._app.run_worker(in_thread, description="", thread=True)


def _settle(future: Future[T], work: Callable[[], T]) -> None:
    try:
        future.set_result(work())
    except Exception as error:
        future.set_exception(error)


def _unless_cancelled(done: Callable[[Callable[[], T]], None], result: Callable[[], T]) -> None:
    with suppress(Cancelled):
        done(result)


class _Daemons(ThreadPoolExecutor):
    """Python waits at exit for a pool's threads, so a stuck download or request would hold up quitting."""

    def submit(self, function: Callable[..., T], /, *arguments: Any, **named: Any) -> Future[T]:
        future: Future[T] = Future()
        future.set_running_or_notify_cancel()
        work = partial(function, *arguments, **named)
        threading.Thread(target=_settle, args=(future, work), daemon=True).start()
        return future


_DAEMONS = _Daemons()
