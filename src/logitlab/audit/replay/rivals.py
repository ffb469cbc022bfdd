"""Which other settings draw the recorded tokens, and over what range of values."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from logitlab.audit.replay.follow import Follower, Replay
from logitlab.engines import llama_cpp
from logitlab.sampling.catalog import COMMON, SAMPLERS
from logitlab.sampling.labels import sampler_labels, step_label
from logitlab.sampling.settings import Settings
from logitlab.sampling.steps import Step, usual_step

FIRST_GRID, FINER_GRID, ZOOMS = 33, 9, 7
HALVINGS = 14
LARGEST_TOP_K = 100
HIGHEST = 100.0  # as a temperature, this is as good as uniform
SEED_OFFSETS = (1, -1, 2, 3)  # another choice of the same request
_ADDED = ("typical_p", "xtc", "dry", "top_n_sigma", "mirostat_2", "mirostat_1")


@dataclass(frozen=True)
class Refit:
    change: str  # such as "top-k 4"
    replay: Replay


def fitting_range(follower: Follower, settings: Settings, name: str) -> tuple[float, float]:
    """The values around a step's own, which must fit, that no token rules out."""
    step = settings.step(_named(settings, name))
    top = min(SAMPLERS[name].range.high, HIGHEST)
    start = min(float(step.value) if step else 1.0, top)  # only a temperature can be absent

    past_gaps = follower.until_miss(settings).count("gap")

    def fits(value: float) -> bool:
        replay = follower.until_miss(settings.with_value(name, value))
        return replay.first_miss is None and replay.count("gap") <= past_gaps

    def edge(outside: float) -> float:
        if fits(outside):
            return math.inf if outside == HIGHEST else outside
        inner, outer = _squeezed(start), _squeezed(outside)
        for _ in range(HALVINGS):
            middle = (inner + outer) / 2
            inner, outer = (middle, outer) if fits(_stretched(middle)) else (inner, middle)
        return _stretched(outer)

    return edge(0.0), edge(top)


def _named(settings: Settings, name: str) -> str:
    return settings.temperature_name if name == "temperature" else name


def _squeezed(value: float) -> float:
    """Onto 0 to 1, so that even steps are fine among small values and coarse among large ones."""
    return value / (1 + value)


def _stretched(squeezed: float) -> float:
    return squeezed / (1 - squeezed)


def find_rivals(follower: Follower, missed: Replay, stated: Settings | None = None) -> Iterator[Refit]:
    """Single changes that fit, the commonest faults first. `stated` is what the server says that it ran."""
    asked, miss = missed.settings, missed.first_miss
    assert miss is not None
    checked = missed.matched + missed.count("miss")

    def fits(replay: Replay) -> bool:
        """No miss is not enough: under some settings the list is too short to check any token."""
        has_checked = replay.first_miss is None and replay.draws[miss].result == "match"
        return has_checked and 2 * replay.matched >= checked

    def fitting(changes: Iterable[tuple[str, Settings]]) -> Iterator[Refit]:
        for change, settings in changes:
            if settings.active != asked.active and fits(replay := follower.until_miss(settings)):
                yield Refit(change, replay)

    if stated:
        yield from fitting([("the settings that the reply itself states", stated)])
    tuned = [step.name for step in asked.active if not step.sampler.names_tokens]
    for name in dict.fromkeys(_named(asked, name) for name in (*COMMON, *tuned)):
        search = _top_k if name == "top_k" else _value
        yield from fitting(search(follower, asked, name, fits))
    yield from islice(fitting(_orders(asked)), 1)
    yield from fitting(_switched(asked))
    for offset in SEED_OFFSETS if len(follower.recordings) == 1 else ():
        seed = (follower.recordings[0].seed or 0) + offset
        if fits(replay := Follower([replace(follower.recordings[0], seed=seed)]).until_miss(asked)):
            yield Refit(f"seed {seed}", replay)


Fits = Callable[[Replay], bool]


def _top_k(follower: Follower, asked: Settings, name: str, fits: Fits) -> Iterator[tuple[str, Settings]]:
    listed = max(len(position.tokens) for each in follower.recordings for position in each.positions)
    tried = range(1, min(listed, LARGEST_TOP_K) + 1)
    if found := [k for k in tried if fits(follower.until_miss(asked.with_value(name, k)))]:
        span = f"{found[0]} to {found[-1]}" if len(found) > 1 else found[0]
        yield f"top-k {span}", asked.with_value(name, found[0])


def _value(follower: Follower, asked: Settings, name: str, fits: Fits) -> Iterator[tuple[str, Settings]]:
    """The values that fit the first n + 1 tokens lie among those that fit the first n, so it zooms in."""
    sampler = SAMPLERS[name]
    grid = np.linspace(0, _squeezed(min(sampler.range.high, HIGHEST)), FIRST_GRID)
    for _ in range(ZOOMS + 1):
        values = [min(_stretched(each), sampler.range.high) for each in grid.tolist()]
        replays = [follower.until_miss(asked.with_value(name, value)) for value in values]
        if found := [value for value, replay in zip(values, replays, strict=True) if fits(replay)]:
            inside = found[len(found) // 2]
            low, high = fitting_range(follower, asked.with_value(name, inside), name)
            simple = (value for value in _roundest(low, high) if low <= value <= high)
            value = next((v for v in simple if fits(follower.until_miss(asked.with_value(name, v)))), inside)
            yield f"{sampler.label} {value:.4g} ({span_text(low, high)})", asked.with_value(name, value)
            return
        scores = [(replay.rank[1], -_missed_by(replay)) for replay in replays]
        best = [at for at, score in enumerate(scores) if score == max(scores)]
        grid = np.linspace(grid[max(best[0] - 1, 0)], grid[min(best[-1] + 1, len(grid) - 1)], FINER_GRID)


def _missed_by(replay: Replay) -> float:
    """How far the number fell from the token's share. A thin share may lie between two values of a grid."""
    draw = replay.draws[-1]
    if draw.result != "miss" or draw.stretch is None or draw.number is None:
        return math.inf
    return max(draw.stretch[0] - draw.number, draw.number - draw.stretch[1])


def _roundest(low: float, high: float) -> Sequence[float]:
    middle = (low + min(high, HIGHEST)) / 2
    return [0.0, 1.0, *(round(round(middle / unit) * unit, 6) for unit in (0.1, 0.05, 0.01, 0.001))]


def span_text(low: float, high: float) -> str:
    """Rounded outward, so that it holds every value that fits."""
    if high == math.inf:
        return f"{math.floor(low * 100) / 100:g} and up"
    scale = 100 if high - low >= 0.05 else 1000
    return f"{math.floor(low * scale) / scale:g} to {math.ceil(high * scale) / scale:g}"


def _orders(asked: Settings) -> Iterator[tuple[str, Settings]]:
    """Each step in each other place that a request can give it; temperature first is the commonest."""
    stages, steps = llama_cpp.ORDERING.stages, asked.active
    movable = [at for at, step in enumerate(steps) if step.name in stages and not step.sampler.carries]
    for at in sorted(movable, key=lambda at: not steps[at].sampler.is_temperature):
        for place in movable:
            chain = [*steps[:at], *steps[at + 1 :]]
            chain.insert(place, steps[at])
            settings = replace(asked, chain=tuple(chain))
            yield f"the order {sampler_labels(settings.active, ' > ')}", settings


def _switched(asked: Settings) -> Iterator[tuple[str, Settings]]:
    """A sampler that was dropped, or on unasked; and the defaults that a server falls back on."""
    for step in asked.active:
        if step.name not in COMMON:
            yield f"no {step.sampler.label}", asked.without(step.name)
    for name in _ADDED:
        if all(step.name != name for step in asked.active):
            added = usual_step(name)
            yield step_label(added), asked.with_step(added)
    defaults = llama_cpp.ENGINE.defaults
    on = {step.name for step in asked.active}
    cuts = [name for name in defaults if SAMPLERS[name].cuts]
    for names in ([name for name in cuts if name not in on], cuts, list(defaults)):
        steps = [Step(name, defaults[name]) for name in names]
        settings = asked
        for step in steps:
            settings = settings.with_step(step)
        if len(steps) > 1:
            listed = ", ".join(map(step_label, steps))
            yield f"llama.cpp's defaults ({listed})", settings
