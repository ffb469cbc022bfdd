"""Error against the number of draws, and one token's share over many seeds."""

import math

import numpy as np

from logitlab.core.converge import SEEDS, error_curve, shares_over_seeds
from logitlab.core.fit import noise_band
from logitlab.display.numbers import counted, percent, points
from logitlab.reports.converge import converge_report
from logitlab.tui.charts.axes import linear_axis, log_axis, share_label
from logitlab.tui.charts.plot import Axis, Series
from logitlab.tui.frame import Frame
from logitlab.tui.panels.footer import TEMPERATURE
from logitlab.tui.render.lines import Line, beside, wrap
from logitlab.tui.views.view import View

STACKED_FROM = 24
Y_LABELS = 3


def _errors(frame: Frame, width: int, height: int) -> list[Line]:
    theory, experiment = frame.analysis.theory, frame.experiment
    draws, seed, rng = experiment.draws, experiment.seed, experiment.rng
    curve = frame.later(
        "errors", (theory, frame.draws_key), lambda p: error_curve(theory, draws, seed, rng, p)
    )
    if curve is None:
        return frame.waiting(height)
    if not curve[0].expected:
        return wrap(
            "One token has all the mass, so measured equals theory from the first draw.", width, "muted"
        )
    now = [point for point in curve if point.draws == draws]
    told = "Errors of the draws to come."
    for each in now:
        error = percent(each.error) if each.error < 1 else f"{each.error:.0%}"  # a distance can pass 1
        told = f"Error {error} at {counted(draws, 'draw')}, {percent(each.expected)} expected."
    caption = wrap(told, width)
    if height > 14:
        caption += wrap(
            "Error is the distance from measured to theory; 100 times the draws cut it tenfold.",
            width,
            "muted",
        )
    rows = height - 1 - len(caption)
    low = 10 ** math.floor(math.log10(curve[-1].expected / 2))
    y = log_axis(low, max(min(10 * curve[0].expected, 1.5), 10 * low), rows // 2, share_label)
    series = [
        Series(((1, curve[0].expected), (curve[-1].draws, curve[-1].expected)), "theory", joined=True),
        Series(tuple((point.draws, point.error) for point in curve), "measured", "●"),
        Series(tuple((point.draws, point.error) for point in now), "accent bold", "◆"),
    ]
    legend = [("● error by draws  ", "measured"), ("━ 1/sqrt(n)  ", "theory"), ("◆ now", "accent bold")]
    return [legend, *frame.chart(width, rows, log_axis(1, curve[-1].draws, width // 7), y, series), *caption]


def _spread(frame: Frame, width: int, height: int) -> list[Line]:
    analysis, draws = frame.analysis, frame.analysis.draws
    prob, token = analysis.theory.prob(frame.selected), frame.token(frame.selected, 12)
    if not draws or prob in (0, 1):
        return wrap(
            f"{token} has the same share under every seed." if draws else "No draws yet.", width, "muted"
        )
    shares = shares_over_seeds(prob, draws, frame.experiment.seed)
    band = float(noise_band(np.array([prob]), draws)[0])
    inside = float(np.mean(np.abs(shares - prob) <= band))
    caption = wrap(f"{percent(inside)} lie within {percent(prob)} {points(band, '±')}.", width)
    rows, columns = height - 1 - len(caption), width - Y_LABELS - 1
    # Bins hold whole counts, or the bars would comb.
    low, high = round(float(shares.min()) * draws), round(float(shares.max()) * draws)
    per_bin = math.ceil((high - low + 1) / max(columns // 2, 1))
    seeds = np.bincount((np.rint(shares * draws).astype(np.int64) - low) // per_bin)
    x = linear_axis((low - 0.5) / draws, (low + len(seeds) * per_bin - 0.5) / draws, width // 6, _fine_label)
    tops = [
        (x.low + (x.high - x.low) * (c + 0.5) / columns, int(seeds[c * len(seeds) // columns]))
        for c in range(columns)
    ]
    y = linear_axis(0, float(seeds.max()), rows // 3 + 1, lambda count: f"{count:{Y_LABELS}g}")
    series = [Series(tuple(top for top in tops if top[1]), "measured", "█", filled=True)]
    series += [Series(((prob, y.high),), "theory", "┃", filled=True)]
    legend = [(f'■ "{token}", {SEEDS} seeds  ', "measured"), ("| theory", "theory")]
    ticks = tuple(tick for tick in x.ticks if 0 <= tick[0] <= 1)
    return [legend, *frame.chart(width, rows, Axis(x.low, x.high, ticks), y, series), *caption]


def _fine_label(share: float) -> str:
    return f"{100 * share:.7g}%"


def _draw(frame: Frame, width: int, height: int) -> list[Line]:
    if height >= STACKED_FROM:
        upper = height * 5 // 9
        return [*_errors(frame, width, upper), [], *_spread(frame, width, height - upper - 1)]
    left = width * 5 // 9
    return beside(_errors(frame, left - 2, height), left, _spread(frame, width - left, height))


VIEW = View(
    lambda frame: "Measured converges on theory",
    _draw,
    (
        TEMPERATURE,
        ("draw_batch", "draw"),
        ("up down", "token"),
        ("new_seed", "seed"),
        ("stream", "stream"),
        ("zoom", "zoom"),
    ),
    lambda analysis, screen, progress: converge_report(analysis, progress),
)
