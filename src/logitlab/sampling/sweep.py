"""One sampler's value varied while the rest of the chain stays as it is."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from logitlab.core.candidates import Candidates, count_at_least
from logitlab.core.distribution import Distribution
from logitlab.core.draws import draw, draw_python, python_stream
from logitlab.core.fit import expected_distinct
from logitlab.core.history import History
from logitlab.core.information import bits, measured_entropy_nats
from logitlab.core.progress import Progress, silent
from logitlab.errors import LogitlabError
from logitlab.sampling.catalog import SAMPLERS
from logitlab.sampling.sampler import Context
from logitlab.sampling.settings import Settings
from logitlab.sampling.temperatures import temperature
from logitlab.sampling.theory import Theory

GRID = 48  # points at which a search looks before it refines
REACHED = 1e-6


class SweepRow(NamedTuple):
    value: float
    temperature: float
    top_index: int  # the most-drawn token, or the likeliest when nothing was drawn
    measured: float | None
    theory: float
    distinct: int
    expected_distinct: float
    entropy_bits: float
    measured_entropy_bits: float | None
    kept: int


class Sweep(NamedTuple):
    live: Candidates
    history: History
    settings: Settings
    over: str = "temperature"

    @property
    def _hottest(self) -> float:
        """Dynamic temperature stops short of inf."""
        return SAMPLERS[self.settings.temperature_name].range.high

    def _at_log(self, log_t: float) -> Distribution:
        return self.at(min(math.exp(log_t), self._hottest))

    def at(self, value: float) -> Theory:
        return self.settings.with_value(self.over, value).run(self.live, self.history)

    def rows(
        self, values: Sequence[float], draws: int, seed: int, rng: str, progress: Progress = silent
    ) -> list[SweepRow]:
        """With NumPy each row starts the seed afresh, as in `show`; Python's one stream runs through all."""
        stream = python_stream(seed)
        rows: list[SweepRow] = []
        for value in values:
            progress("sweeping", len(rows) / len(values))
            theory = self.at(value)
            tally = draw_python(theory, draws, stream) if rng == "python" else draw(theory, draws, seed)
            top = int(np.argmax(tally.ranked))
            rows.append(
                SweepRow(
                    value=value,
                    temperature=self.settings.with_value(self.over, value).temperature,
                    top_index=int(theory.indices[top]),
                    measured=int(tally.ranked[top]) / draws if draws else None,
                    theory=float(theory.probs[top]),
                    distinct=len(tally.seen),
                    expected_distinct=expected_distinct(theory, draws),
                    entropy_bits=bits(theory.entropy_nats),
                    measured_entropy_bits=bits(measured_entropy_nats(tally)) if draws else None,
                    kept=theory.kept,
                )
            )
        return rows

    def curves(self, values: Sequence[float], progress: Progress = silent) -> tuple[list[float], list[float]]:
        """The top token's share, and the entropy in bits, at each value."""
        shares, entropies = [], []
        for value in values:
            progress("tracing the curves")
            theory = self.at(value)
            shares.append(theory.top_prob)
            entropies.append(bits(theory.entropy_nats))
        return shares, entropies

    def collapse_point(self, progress: Progress = silent) -> float | None:
        """The T at which entropy changes fastest per doubling of T; None if it never changes.

        The slope against ln T is the variance of the divided logits. A later cut makes entropy jump, though,
        so then it is the rise over the one doubling around T.
        """
        from scipy.optimize import minimize_scalar

        settings = self.settings.with_value("temperature", 2)
        names = [step.name for step in settings.active]
        name = "temperature" if "temperature" in names else settings.temperature_name
        if name not in names:  # the engine lacks dynamic temperature
            return None
        at = names.index(name)
        earlier, later = settings.active[:at], settings.active[at + 1 :]
        if name != "temperature":  # it has no formula either
            later = settings.active[at:]
        elif later and later[0].name == "top_k":  # it keeps the same tokens at any temperature
            earlier, later = (*earlier, later[0]), later[1:]
        live = replace(settings, chain=earlier).run(self.live, self.history).live
        if not live.gaps[-1]:
            return None

        def minus_slope(log_t: float) -> float:
            progress("finding the collapse point")
            if later:
                colder, hotter = (
                    self._at_log(log_t + half * math.log(2)).entropy_nats for half in (-0.5, 0.5)
                )
                return colder - hotter
            scaled = temperature(live, math.exp(log_t), Context())
            weights = scaled.weights[: count_at_least(scaled.weights, 1e-200)]
            gaps = scaled.gaps[: len(weights)]
            mean = np.einsum("i,i", weights, gaps) / scaled.total
            return float(mean**2 - np.einsum("i,i,i", weights, gaps, gaps) / scaled.total)

        grid = _log_temperatures(live, 20, 4)
        slopes = [minus_slope(log_t) for log_t in grid]
        best = int(np.argmin(slopes))
        if slopes[best] > -REACHED:
            return None
        bounds = grid[max(best - 1, 0)], grid[min(best + 1, len(grid) - 1)]
        refined = minimize_scalar(minus_slope, bounds=bounds, method="bounded")
        return math.exp(refined.x if refined.fun <= slopes[best] else grid[best])

    def solve(self, measure: Callable[[Distribution], float], target: float, name: str) -> float:
        """The lowest temperature found at which a measure of the chain's result equals the target."""
        from scipy.optimize import brentq

        def gap(log_t: float) -> float:
            return measure(self._at_log(log_t)) - target

        if not math.isfinite(target):
            raise LogitlabError(f"the {name} must be a finite number, not {target}")
        ends = {value: measure(self.at(value)) for value in (0.0, self._hottest)}
        for value, reached in ends.items():
            if abs(reached - target) < 1e-12:
                return value
        grid = _log_temperatures(self.live, 1e3, 1e8) if self.live.gaps[-1] else []
        gaps = [gap(log_t) for log_t in grid]
        jump = ""
        for (low, below), (high, above) in pairwise(zip(grid, gaps, strict=True)):
            if below * above <= 0:
                log_t = float(brentq(gap, low, high, xtol=1e-13))
                if abs(gap(log_t)) < REACHED:
                    return math.exp(log_t)
                jump = f" at T = {math.exp(log_t):.4g}"
        seen = [*ends.values(), *(target + each for each in gaps)]
        hint = f"With these logits and settings it runs from {min(seen):.6g} to {max(seen):.6g}"
        if min(seen) < target < max(seen):
            hint = f"A cut or a tie makes it jump past that value{jump}"
        raise LogitlabError(f"no temperature makes the {name} {target:g}", hint=hint)


def _log_temperatures(live: Candidates, below: float, above: float) -> list[float]:
    """A grid of ln T, from `below` times under the smallest gap to `above` times over the largest."""
    smallest, largest = -float(live.gaps[count_at_least(live.gaps, 0.0)]), -float(live.gaps[-1])
    low, high = math.log(smallest) - math.log(below), min(math.log(largest) + math.log(above), 700)
    return [float(log_t) for log_t in np.linspace(low, high, max(GRID, int(2 * (high - low))))]
