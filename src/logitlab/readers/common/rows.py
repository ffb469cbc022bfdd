"""The numbers of all positions, worked on in blocks, so that a million short rows cost few NumPy calls."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from logitlab.core.candidates import Floats, Ints
from logitlab.core.progress import Progress

Array = NDArray[Any]

_LONG_ROW = 4096  # a row of this length is a block by itself, and is never copied
_BLOCK_ROWS = 1024


class Rows:
    def __init__(self, blocks: list[tuple[Array, Ints]], progress: Progress) -> None:
        self.blocks = blocks  # rows end to end, and where each starts
        self.progress = progress

    @classmethod
    def of(cls, rows: Sequence[Array], progress: Progress) -> "Rows":
        blocks: list[tuple[Array, Ints]] = []
        for start in range(0, len(rows), _BLOCK_ROWS):
            some = rows[start : start + _BLOCK_ROWS]
            lengths = list(map(len, some))
            if max(lengths) >= _LONG_ROW:
                blocks += [(row, np.zeros(1, np.int64)) for row in some]
            else:
                blocks.append((np.concatenate(some), np.cumsum([0, *lengths[:-1]])))
        return cls(blocks, progress)

    def _each(self) -> Iterator[tuple[Array, Ints]]:
        for at, block in enumerate(self.blocks):
            self.progress("Checking values", at / len(self.blocks))
            yield block

    def _by_row(self, fold: np.ufunc, of: Callable[[Array], Array] = np.asarray) -> Floats:
        with np.errstate(over="ignore", invalid="ignore"):
            return np.concatenate([fold.reduceat(of(block), starts) for block, starts in self._each()])

    @cached_property
    def highs(self) -> Floats:
        return self._by_row(np.maximum)

    @cached_property
    def lows(self) -> Floats:
        return self._by_row(np.minimum)

    @cached_property
    def sums(self) -> Floats:
        return self._by_row(np.add, lambda block: block.astype(np.float64, copy=False))

    @cached_property
    def masses(self) -> Floats:
        """What each row adds up to if it holds logprobs."""
        return self._by_row(np.add, lambda block: np.exp(np.minimum(block, 50.0), dtype=np.float64))

    @property
    def are_whole(self) -> bool:
        return all((block == np.floor(block)).all() for block, _ in self.blocks)

    def changed(self, change: Callable[[Array, Ints], Array]) -> "Rows":
        return Rows([(change(block, starts), starts) for block, starts in self._each()], self.progress)

    def __iter__(self) -> Iterator[Array]:
        """Each row, as a view that cannot be written to."""
        for block, starts in self._each():
            frozen = block.view()
            frozen.flags.writeable = False
            yield from [frozen[start:end] for start, end in pairwise([*starts.tolist(), len(block)])]
