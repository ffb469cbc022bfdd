"""All that one paint may read. Panels and views take a frame and hold no state of their own."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from importlib import import_module
from typing import TYPE_CHECKING, TypeVar

from rich.cells import cell_len

from logitlab.core.draws import Tally
from logitlab.core.progress import Progress
from logitlab.display.text import clip, spelled, visible
from logitlab.experiment.analysis import Analysis
from logitlab.experiment.state import Experiment
from logitlab.tui.render.lines import WAITING, Line, filled
from logitlab.tui.runtime.figures import Figures
from logitlab.tui.runtime.store import Store
from logitlab.tui.screen import Screen
from logitlab.tui.views import view_for

if TYPE_CHECKING:
    from logitlab.tui.views.view import View

T = TypeVar("T")

# Below these sizes a figure takes a few milliseconds, and is better done on the spot than left to flicker.
QUICK_TOKEN_PASSES = 300_000
FEW_DRAWS = 200_000


@lru_cache(maxsize=512)  # a paint asks for a hundred, and the next one for the same
def _label(token: str, piece: bytes | None, ascii_only: bool, width: int) -> str:
    return clip(visible(spelled(token, piece), ascii_only), width)


@dataclass(frozen=True)
class Frame:
    store: Store
    figures: Figures
    key: Callable[[str], str]  # a command's key, as the user has it set
    ascii_only: bool
    no_color: bool
    table_shown: bool
    in_tour: bool

    @property
    def analysis(self) -> Analysis:
        return self.store.analysis

    @property
    def experiment(self) -> Experiment:
        return self.store.experiment

    @property
    def screen(self) -> Screen:
        return self.store.screen

    @cached_property
    def view(self) -> "View":
        return view_for(self.screen.view, self.experiment)

    @property
    def selected(self) -> int:
        return self.store.selected

    @property
    def has_fine_glyphs(self) -> bool:
        """Whether series can share smooth glyphs, with colour to tell them apart."""
        return not (self.ascii_only or self.no_color)

    @property
    def draws_key(self) -> object:
        """What the counts depend on beside the distribution."""
        return self.experiment.draws, self.experiment.seed, self.experiment.rng, self.experiment.counts_here

    @cached_property
    def tally(self) -> Tally | None:
        analysis = self.analysis
        quick = (
            self.experiment.draws <= FEW_DRAWS or self.store.streaming or bool(self.experiment.counts_here)
        )
        return self.figures.get("tally", (analysis.theory, self.draws_key), lambda _: analysis.tally, quick)

    def later(self, name: str, key: object, compute: Callable[[Progress], T], passes: float = 64) -> T | None:
        """None until it is ready, unless it is light. `passes` is its cost, in passes over the tokens."""
        if self.experiment.draws > FEW_DRAWS:
            return self.figures.get(name, key, compute, quick=False)
        return self.figures.get(name, key, compute, self._is_quick(passes))

    def of_tally(self, name: str, compute: Callable[[Tally], T]) -> T | None:
        """A figure that takes a few passes over the counts. While draws stream in, it keeps step."""
        if not (tally := self.tally):
            return None
        moving = self.store.streaming or bool(self.experiment.counts_here)
        return self.figures.get(name, tally, lambda _: compute(tally), moving or self._is_quick(4))

    def _is_quick(self, passes: float) -> bool | None:
        """None where only trying can tell: a cut may leave few of many tokens."""
        return passes * self.analysis.table.size <= QUICK_TOKEN_PASSES or None

    def has_scipy(self) -> bool:
        return bool(self.figures.get("scipy", None, lambda _: import_module("scipy.special"), quick=False))

    def waiting(self, height: int) -> list[Line]:
        return filled([[(f"working{WAITING}", "muted")]], height)

    def token(self, index: int, width: int = 24) -> str:
        table = self.analysis.table
        pieces = table.position.pieces or ()
        return _label(
            table.token(index), pieces[index] if index < len(pieces) else None, self.ascii_only, width
        )

    def tokens(self, indices: Sequence[int], width: int) -> list[str]:
        """Labels that can be told apart: if they look the same, by their ends or else by their indices."""

        def with_end(index: int) -> str:
            whole = self.token(index, 999)
            end = whole[-((width - 1) // 2) :] if cell_len(whole) == len(whole) else ""
            return whole if cell_len(whole) <= width else clip(whole, width - len(end)) + end

        def with_index(index: int) -> str:
            return self.token(index, width - len(f" #{index}")) + f" #{index}"

        labels = [self.token(index, width) for index in indices]
        for relabel in (with_end, with_index):
            times = Counter(labels)
            labels = [
                relabel(i) if times[label] > 1 else label for i, label in zip(indices, labels, strict=True)
            ]
        return labels
