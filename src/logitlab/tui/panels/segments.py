"""The line from 0 to 1, cut into the tokens' shares, as cells of a row."""

from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

import numpy as np

from logitlab.core.candidates import Floats, Ints


@dataclass(frozen=True, eq=False)
class Strip:
    """Tokens end to end, in the order in which a draw walks through them."""

    indices: Ints
    running: Floats  # where each token ends; the last one's end stands for 1
    likeliest_first: bool = True
    number: float | None = None  # the random number that made the draw, if a single one did

    def places_of(self, numbers: Floats) -> Ints:
        return np.asarray(np.searchsorted(self.running, numbers * self.running[-1], side="right"))

    @cached_property
    def landed(self) -> int | None:
        """The place of the token that the number lands on."""
        return None if self.number is None else int(self.places_of(np.array([self.number]))[0])

    def share(self, places: range) -> float:
        start = self.running[places.start - 1] if places.start else 0.0
        return float((self.running[places.stop - 1] - start) / self.running[-1])


@dataclass(frozen=True)
class Segment:
    places: range  # one token, or a run of tokens that are each too thin to draw
    cells: range


def segments(strip: Strip, width: int) -> list[Segment]:
    """A cell belongs to the token at its middle, so only `width` of the tokens are ever looked at."""
    count, at_middles = len(strip.running), strip.places_of((np.arange(width) + 0.5) / width).tolist()
    thinnest = 0.0 if count <= width // 2 else 0.5 / width
    alone = sorted(place for place in set(at_middles) if strip.share(range(place, place + 1)) >= thinnest)
    # A long tail is cut at the 10th, 100th and 1,000th token, so that it too is seen to move.
    decades = [10**power for power in range(1, len(str(count)))] if strip.likeliest_first else []
    cuts = sorted({0, count, *alone, *(place + 1 for place in alone), *decades})
    owners = [
        range(cuts[at - 1], cuts[at]) for at in np.searchsorted(cuts, at_middles, side="right").tolist()
    ]
    landed = strip.landed
    if strip.number is not None and landed is not None and not any(landed in owner for owner in owners):
        owners[int(strip.number * width)] = range(landed, landed + 1)  # a sliver, but it was drawn
    found, start = [], 0
    for places, cells in groupby(owners):
        found.append(Segment(places, range(start, start := start + len(list(cells)))))
    return found


def pointer_cell(strip: Strip, parts: list[Segment]) -> int | None:
    """The number's cell, or the next one where rounding gave that to a neighbour of the token drawn."""
    if strip.number is None:
        return None
    exact, landed = int(strip.number * parts[-1].cells.stop), strip.landed
    cells = [cell for part in parts if landed in part.places for cell in part.cells]
    return min(cells, key=lambda cell: abs(cell - exact))
