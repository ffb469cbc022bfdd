"""Figures too slow for a keypress, worked out on one background thread.

A result is filed under a key made of its inputs and handed out only for that key, so an old number can
never pass for a current one.
"""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar, cast

from logitlab.core.progress import Progress, silent
from logitlab.errors import Cancelled

T = TypeVar("T")


@dataclass(frozen=True)
class _Job:
    key: object
    compute: Callable[[Progress], Any]


class Jobs:
    def __init__(self, finished: Callable[[], None]) -> None:
        """`finished` is called on the background thread."""
        self._finished = finished
        self._results: dict[str, tuple[object, Any]] = {}
        self._asked: dict[str, _Job] = {}  # by the paint in progress, or the last one
        self._wanted: dict[str, _Job] = {}
        self._wake = threading.Event()
        self._thread: threading.Thread | None = None

    @property
    def waiting(self) -> bool:
        return bool(self._asked)

    def begin_paint(self) -> None:
        self._asked = {}

    def get(self, name: str, key: object, compute: Callable[[Progress], T], quick: bool = False) -> T | None:
        """The result, or None until it is ready. Quick work is done on the spot."""
        if not self._has(name, key):
            if not quick:
                self._asked[name] = _Job(key, compute)
                return None
            self._results[name] = key, compute(silent)
        result = self._results[name][1]
        if isinstance(result, Exception):
            raise result
        return cast(T, result)

    def end_paint(self) -> None:
        """Cancel work that the paint did not ask for."""
        wanted = self._wanted
        self._wanted = {
            name: job for name, job in self._asked.items() if name in wanted and wanted[name].key == job.key
        }

    def start(self) -> None:
        """Called a moment after a paint, so that the work does not compete with it for the interpreter."""
        self._wanted = dict(self._asked)
        if self._wanted and not self._thread:
            self._thread = threading.Thread(target=self._work, name="figures", daemon=True)
            self._thread.start()
        self._wake.set()

    def stop(self) -> None:
        self._wanted, self._thread = {}, None
        self._wake.set()

    def _has(self, name: str, key: object) -> bool:
        return name in self._results and self._results[name][0] == key

    def _work(self) -> None:
        while self._wake.wait() and self._thread:
            self._wake.clear()
            for name, job in self._wanted.items():
                if not self._has(name, job.key):
                    self._run(name, job)

    def _run(self, name: str, job: _Job) -> None:
        def progress(doing: str, fraction: float | None = None, /) -> None:
            current = self._wanted.get(name)
            if current is not job and (current is None or current.key != job.key):
                raise Cancelled

        try:
            progress("")
            self._results[name] = job.key, job.compute(progress)
        except Cancelled:
            return
        except Exception as error:  # raised again by the paint that asks for it
            self._results[name] = job.key, error
        self._finished()
