"""Figures too slow for a keypress, worked out by one worker at a time.

A result is filed under a key made of its inputs and handed out only for that key, so an old number can
never pass for a current one.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar, cast

from logitlab.core.progress import Progress, silent
from logitlab.errors import Cancelled
from logitlab.tui.runtime.workers import Workers

T = TypeVar("T")


@dataclass(frozen=True)
class _Figure:
    key: object
    compute: Callable[[Progress], Any]


class Figures:
    def __init__(self, workers: Workers) -> None:
        self._workers = workers
        self._results: dict[str, tuple[object, Any]] = {}
        self._asked: dict[str, _Figure] = {}  # by the paint in progress
        self._wanted: dict[str, _Figure] = {}  # by the last whole paint
        self._working = False

    @property
    def waiting(self) -> bool:
        return bool(self._wanted)

    def get(self, name: str, key: object, compute: Callable[[Progress], T], quick: bool = False) -> T | None:
        """The result, or None until it is ready. Quick work is done on the spot."""
        if not self._has(name, key):
            if not quick:
                self._asked[name] = _Figure(key, compute)
                return None
            self._results[name] = key, compute(silent)
        result = self._results[name][1]
        if isinstance(result, Exception):
            raise result
        return cast(T, result)

    def end_paint(self) -> None:
        """Work that this paint did not ask for is cancelled."""
        self._wanted, self._asked = self._asked, {}

    def start(self) -> None:
        """Called a moment after a paint, so that the work does not compete with it for the interpreter."""
        if self._wanted and not self._working:
            self._working = True
            self._workers.run(self._work, self._finished)

    def stop(self) -> None:
        self._wanted = {}

    def _has(self, name: str, key: object) -> bool:
        return name in self._results and self._results[name][0] == key

    def _finished(self, result: Callable[[], None]) -> None:
        self._working = False
        result()

    def _work(self) -> None:
        for place, (name, figure) in enumerate(self._wanted.items()):
            if place:
                self._workers.on_main(lambda: None)  # paints the figure before this one
            if not self._has(name, figure.key):
                self._compute(name, figure)

    def _compute(self, name: str, figure: _Figure) -> None:
        def progress(doing: str, fraction: float | None = None, /) -> None:
            wanted = self._wanted.get(name)
            if wanted is not figure and (wanted is None or wanted.key != figure.key):
                raise Cancelled

        try:
            progress("")
            self._results[name] = figure.key, figure.compute(progress)
        except Cancelled:
            return
        except Exception as error:  # raised again by the paint that asks for it
            self._results[name] = figure.key, error
