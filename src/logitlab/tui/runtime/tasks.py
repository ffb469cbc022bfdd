"""Slow work that the user asked for: opening, saving, calling a model, auditing."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

from logitlab.core.progress import Progress
from logitlab.errors import Cancelled, LogitlabError

T = TypeVar("T")
REPORT_SECONDS = 0.1


@dataclass(eq=False)
class Task:
    doing: str
    fraction: float | None = None
    cancelled: bool = False
    keeps_partial: bool = False  # it answers a cancellation with what it has so far


class Tasks:
    """One at a time, except that a write may run beside another task, so that work can always be saved."""

    def __init__(self, on_main: Callable[[Callable[[], None]], None]) -> None:
        """`on_main` runs a function on the app's thread, as a command would be run."""
        self._on_main = on_main
        self._writes: dict[Task, threading.Thread] = {}
        self.current: Task | None = None
        self.started = False

    @property
    def busy(self) -> Task | None:
        return self.current or next(iter(self._writes), None)

    def start(
        self,
        doing: str,
        work: Callable[[Progress], T],
        done: Callable[[T], None],
        keeps_partial: bool = False,
        writes: bool = False,
    ) -> None:
        if self.current and not writes:
            raise LogitlabError(f"still busy: {self.current.doing}", hint="Escape cancels it")
        task = Task(doing, keeps_partial=keeps_partial)
        # A daemon, so that a stuck download or request cannot hold up quitting.
        thread = threading.Thread(target=self._run, args=(task, work, done), name="task", daemon=True)
        if writes:
            self._writes[task] = thread
        else:
            self.current, self.started = task, True
        thread.start()

    def cancel(self) -> None:
        if self.current:
            self.current.cancelled = True
            if not self.current.keeps_partial:
                self.current = None

    def finish_writing(self) -> None:
        for thread in list(self._writes.values()):
            thread.join()

    def _run(self, task: Task, work: Callable[[Progress], T], done: Callable[[T], None]) -> None:
        reported = time.monotonic()

        def progress(doing: str, fraction: float | None = None, /) -> None:
            nonlocal reported
            if task.cancelled:
                raise Cancelled
            task.doing, task.fraction = doing, fraction
            if time.monotonic() - reported > REPORT_SECONDS:
                reported = time.monotonic()
                self._on_main(lambda: None)

        outcome: Callable[[], None]
        try:
            outcome = partial(done, work(progress))
        except Exception as error:  # raised again on the app's thread
            outcome = partial(_raise, error)
        self._on_main(partial(self._finish, task, outcome))

    def _finish(self, task: Task, outcome: Callable[[], None]) -> None:
        if task is self.current:
            self.current = None
        elif not self._writes.pop(task, None):
            return
        outcome()


def _raise(error: Exception) -> None:
    if not isinstance(error, Cancelled):
        raise error
