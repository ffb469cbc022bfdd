"""Two series as paired bars, one pair a token."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from rich.cells import cell_len

from logitlab.core.candidates import Floats, Ints
from logitlab.core.distribution import Distribution
from logitlab.core.fit import noise_band
from logitlab.display.numbers import percent
from logitlab.tui.charts.axes import Axis, round_up, share_axis, share_label
from logitlab.tui.charts.grid import Grid, legend
from logitlab.tui.frame import Frame
from logitlab.tui.panels.rows import shown_count
from logitlab.tui.render.lines import Line, line_width
from logitlab.tui.render.targets import clickable

if TYPE_CHECKING:
    from logitlab.tui.lab import Lab

Y_LABELS = 7  # cells, at most, with the axis
NARROWEST_PAIR = 4
USUAL_PAIR = 6  # where there are more tokens than can be shown anyway
PRESENTED = 5  # tokens, whose bars are then wide enough for the back row
BAND_FROM = 10  # draws; with fewer, the noise band would cover the whole scale
WIDEST_LABEL = 16
GLYPHS = "█▒"  # of the two series, where colour cannot tell them apart


@dataclass(frozen=True)
class Bars:
    name: str
    role: str
    shares: Floats | None  # None while they are not known


def tokens_that_fit(frame: Frame, width: int, sides: Sequence[Distribution]) -> Ints:
    """Those that get bars of their own. If that is not all, one more pair stands for the others."""
    analysis, room = frame.analysis, width - Y_LABELS
    if (listed := shown_count(frame.store)) <= min(room // NARROWEST_PAIR, 16):
        return analysis.leading(listed)
    count = max(room // USUAL_PAIR - 1, 1)
    if frame.store.presenting:
        count = min(count, PRESENTED)
    indices = analysis.leading(count, sides)
    labels = [cell_len(frame.token(index, WIDEST_LABEL)) for index in indices.tolist()]
    while count > 3 and max(labels[:count]) >= room // (count + 1):
        count -= 1
    return indices if count >= len(indices) else analysis.leading(count, sides)


def histogram(
    frame: Frame,
    width: int,
    height: int,
    indices: Ints,
    pair: tuple[Bars, Bars],
    axis: Axis,
    draws: int | None = None,
    earlier: Floats | None = None,
) -> list[Line]:
    """With `draws`, the second series gets its noise band. `earlier` is where its bars stood before."""
    known = (bars.shares for bars in pair if bars.shares is not None)
    has_other = len(indices) < shown_count(frame.store) or any(shares.sum() < 1 - 1e-9 for shares in known)
    grid = Grid(width, height - 1, axis)
    slot = max((grid.columns - 1) // (len(indices) + has_other), 3)
    between = int(draws is not None and slot > 3)  # a column for the noise band
    thick = max((slot - 1 - between - slot // 8) // 2, 1)
    inset = 1 + (slot - 2 * thick - between) // 2

    def columns(place: int, side: int) -> range:
        start = place * slot + inset + side * (thick + between)
        return range(start, start + thick)

    def with_other(shares: Floats | None) -> list[float]:
        if shares is None:
            return []
        return [*shares.tolist(), max(round(1 - float(shares.sum()), 12), 0)][: len(indices) + has_other]

    keys = []
    for side, bars in enumerate(pair):
        glyph = None if frame.has_fine_glyphs else GLYPHS[side]
        keys.append((f"{glyph or '■'} {bars.name}", bars.role))
        for place, share in enumerate(with_other(bars.shares)):
            grid.bar(columns(place, side), share, bars.role, glyph)
            if share > axis.high * (1 + 1e-9):
                for column in columns(place, side):
                    grid.put(column, len(grid.cells) - 1, ("▲", bars.role))
    keys += [("log scale", "muted")] if axis.log else []
    shares, role = with_other(pair[1].shares), pair[1].role
    if between and draws and draws >= BAND_FROM:
        keys.append(("│ noise band", role))
        for place, share in enumerate(shares):
            if 0 < share < min(axis.high, 1):
                band = float(noise_band(np.array(share), draws))
                if grid.y.at(share + band) >= 0.25:
                    grid.whisker(columns(place, 1).start - 1, share - band, share + band, role)
    if earlier is not None:
        keys.append(("╌ before", "muted"))
        for place, (was, share) in enumerate(zip(with_other(earlier), shares, strict=True)):
            _ghost(frame, grid, columns(place, 1), was, share, role)
    if has_other and shares and shares[-1] > axis.high:
        keys.append((f"▲ other {percent(shares[-1])}", role))

    under = _labels(frame, indices.tolist(), has_other, slot, grid.columns)

    def press(lab: "Lab", column: int) -> None:
        if 0 <= (place := (column - grid.margin - 1) // slot) < len(indices):
            lab.store.show(selected=int(indices[place]))

    return [legend("share", keys, width), *(clickable(line, press) for line in grid.lines(under))]


def _labels(frame: Frame, indices: list[int], has_other: bool, slot: int, columns: int) -> Line:
    """Each under its pair. A long one may use the room that short neighbours leave."""
    roles = ["accent bold" if index == frame.selected else "text" for index in indices]
    for widest in (slot + slot // 2, slot, slot - 1):
        labels = [*frame.tokens(indices, widest), *(["other"] if has_other else [])]
        line: Line = []
        strays = False
        for place, (label, role) in enumerate(zip(labels, [*roles, "muted"], strict=False)):
            centred = 1 + place * slot + (slot - cell_len(label)) // 2
            gap = max(centred - line_width(line), 1 if line else 0)
            strays = strays or line_width(line) + gap > centred + 1
            line.append((" " * gap + label, role))
        if widest < slot or not (strays or line_width(line) > columns):
            break
    return line


def _ghost(frame: Frame, grid: Grid, columns: range, was: float, share: float, role: str) -> None:
    """A dashed line in the row where a bar ended. Within the bar it is cut out of it."""
    row, top = grid.y.cell(was), grid.y.cell(share)
    if row and row != top:
        is_cut_out = row < top and frame.has_fine_glyphs
        for column in columns:
            grid.put(column, row, ("╌", f"{role} reverse" if is_cut_out else "muted"))


def draws_histogram(frame: Frame, width: int, height: int) -> list[Line]:
    theory, tally = frame.analysis.theory, frame.tally
    indices = tokens_that_fit(frame, width, [theory])
    draws, probs = tally.draws if tally else 0, theory.probs_of(indices)
    measured = tally.counts_of(indices) / draws if tally and draws else None
    pair = Bars("measured", "measured", measured), Bars("theory", "theory", probs)
    before = frame.store.before
    axis = bars_axis(frame, pair if frame.screen.log_scale else [])
    heading, *chart = histogram(
        frame, width, height, indices, pair, axis, draws, before.shares(indices) if before else None
    )
    if before and not frame.table_shown:
        was = percent(float(before.shares(np.array([frame.selected]))[0]))
        now = f'"{frame.token(frame.selected, 12)}" {percent(theory.prob(frame.selected))}, was {was}'
        heading = [*heading[:3], (f"  {now}", "text bold"), *heading[3:]]
        while line_width(heading) > width and len(heading) > 4:
            heading.pop()
    return [heading, *chart]


def bars_axis(frame: Frame, pair: Sequence[Bars]) -> Axis:
    """The scale that holds still, unless these bars would run off it."""
    shares = [share for bars in pair if bars.shares is not None for share in bars.shares.tolist()]
    if frame.screen.log_scale:
        return share_axis(shares, log=True)
    top, most = frame.store.scale.top, max(shares, default=0)
    return Axis(0, top if most <= top else round_up(most), share_label)


def overlaid_bar(pair: tuple[Bars, Bars], row: int, axis: Axis, width: int) -> Line:
    """In one line: what two shares have in common, then the excess of the larger in its own glyph."""
    shares = [0.0 if bars.shares is None else float(bars.shares[row]) for bars in pair]
    cells = [max(round(axis.place(share) * width), share > 0) for share in shares]
    side = int(cells[1] > cells[0])
    return [("━" * min(cells), "muted"), (GLYPHS[side] * abs(cells[0] - cells[1]), pair[side].role)]
