"""What follows from an experiment. Each result is computed when first asked for, and once."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from logitlab.core import fit
from logitlab.core.candidates import ROUNDING, Ints, Order
from logitlab.core.distribution import Distribution
from logitlab.core.draws import Counts, Tally, draw
from logitlab.core.history import History
from logitlab.core.progress import Progress, silent
from logitlab.engines import ENGINES
from logitlab.engines.notes import engine_notes
from logitlab.errors import LogitlabError
from logitlab.experiment.state import Experiment, FixedCounts
from logitlab.experiment.table import NO_EDITS, Table
from logitlab.sampling.idle import idle_reasons
from logitlab.sampling.settings import Settings
from logitlab.sampling.sweep import Sweep, SweepRow
from logitlab.sampling.theory import Theory
from logitlab.text.caveats import source_warnings

LAST_DRAWS = 300
SECOND = "second"  # the side that is the second model, under the same samplers


class Analysis:
    def __init__(self, experiment: Experiment) -> None:
        self.experiment = experiment
        self.table = experiment.table
        self.settings = experiment.settings

    @cached_property
    def history(self) -> History:
        return self.experiment.token_history

    @cached_property
    def theory(self) -> Theory:
        return _theory(self.table, self.settings, self.history)

    @cached_property
    def tally(self) -> Tally:
        experiment = self.experiment
        if experiment.counts_here:
            return _fixed_tally(self.theory, experiment.counts_here)
        return _tally(self.theory, experiment.draws, experiment.seed, experiment.rng)

    @property
    def draws(self) -> int:
        fixed = self.experiment.counts_here
        return int(fixed.counts.sum()) if fixed else self.experiment.draws

    @cached_property
    def order(self) -> Order:
        """The table's rows: by logit, with a token that a bias or penalty lifts moved up to its new place."""
        movers = tuple(step for step in self.settings.active if step.sampler.moves_tokens)
        return (
            _lifted(self.table, replace(self.settings, chain=movers), self.history)
            if movers
            else self.table.order
        )

    @cached_property
    def idle(self) -> dict[str, str]:
        return idle_reasons(self.settings, self.theory)

    @cached_property
    def notes(self) -> list[str]:
        """Caveats about the source and the engine, the most pressing first."""
        return self.notes_under([self.settings])

    def notes_under(self, several: Iterable[Settings]) -> list[str]:
        source, notes = self.experiment.source, []
        for settings in several:
            notes += [*engine_notes(settings), *source_warnings(source, self.table.position, settings)]
        return [*dict.fromkeys(notes), *source.notes]

    def sweep(self, over: str = "temperature") -> Sweep:
        """Equal for every current value of that sampler, so that turning it recomputes nothing."""
        return Sweep(self.table.live, self.history, self.settings.with_value(over, "off"), over)

    def sweep_rows(self, progress: Progress = silent) -> list[SweepRow]:
        experiment, plan = self.experiment, self.experiment.sweep
        return self.sweep(plan.over).rows(
            plan.values, experiment.draws, experiment.seed, experiment.rng, progress
        )

    def side(self, name: str) -> Distribution:
        """One of the distributions that Info and Compare set against each other."""
        if name == "current":
            return self.theory
        if name == "raw":
            return Distribution(self.table.live)
        if name == "measured":
            if not self.draws:
                raise LogitlabError("nothing has been drawn yet")
            return Distribution.of_counts(self.tally.dense())
        if name == SECOND:
            from logitlab.experiment.second_model import second_candidates

            return self.settings.run(second_candidates(self.experiment), self.history)
        if name in ENGINES:
            return self.in_engine(name)
        if not (pin := self.experiment.pin):
            raise LogitlabError("nothing is pinned yet")
        edits = pin.edits.get(self.experiment.position, NO_EDITS)
        table = self.table
        if edits is not table.edits:
            since = frozenset(range(len(table.position.tokens) + edits.added, table.size))
            table = Table(
                table.position, replace(edits, added=table.edits.added, deleted=edits.deleted | since)
            )
        return pin.settings.run(table.live, self.history)

    def in_engine(self, name: str) -> Theory:
        return self.settings.with_engine(ENGINES[name]).run(self.table.live, self.history)

    def rows(self, indices: Ints, tally: Tally | None) -> list[dict[str, Any]]:
        """These tokens' figures. Without a tally, the measured ones are None."""
        probs, draws = self.theory.probs_of(indices), tally.draws if tally else 0
        counts = tally.counts_of(indices) if tally else np.zeros_like(indices)
        bands, marks = fit.noise_band(probs, draws), fit.outside_band(probs, counts, draws)
        columns = indices.tolist(), probs.tolist(), counts.tolist(), bands.tolist(), marks.tolist()
        return [
            {
                "index": index,
                "token": self.table.token(index),
                "logit": self.table.logit(index),
                "theory": prob,
                "count": count if tally else None,
                "measured": count / draws if draws else None,
                "delta": _delta(count / draws, prob) if draws else None,
                "cut_by": "ban" if index in self.table.edits.banned else cut,
                "noise": band if draws else None,
                "outside_noise": mark,
            }
            for index, prob, count, band, mark, cut in zip(*columns, self.theory.cut_by(indices), strict=True)
        ]

    def leading(self, count: int, sides: Sequence[Distribution] = ()) -> Ints:
        """The first rows. Given sides, the tokens that any of them makes likeliest, in the rows' order."""
        head = self.order.indices[:count]
        if not sides:
            return head
        pool = np.unique(np.concatenate([head, *(side.indices[:count] for side in sides)]))
        pool = pool[np.argsort(self.order.places[pool], kind="stable")]
        best = np.max([side.probs_of(pool) for side in sides], axis=0)
        return pool[np.sort(np.argsort(-best, kind="stable")[:count])]


def _delta(measured: float, theory: float) -> float:
    """0 where the two differ only by the rounding of exp and log."""
    return 0.0 if math.isclose(measured, theory, rel_tol=1e-12) else measured - theory


# Keyed by what each result depends on, so that moving the cursor or drawing more reuses the rest.
@lru_cache(maxsize=1)
def _theory(table: Table, settings: Settings, history: History) -> Theory:
    return table.ranking.run(settings, history)


@lru_cache(maxsize=1)
def _tally(theory: Distribution, draws: int, seed: int, rng: str) -> Tally:
    return draw(theory, draws, seed, rng, LAST_DRAWS)


@lru_cache(maxsize=1)
def _fixed_tally(theory: Distribution, fixed: FixedCounts) -> Tally:
    added = theory.live.vocabulary - len(fixed.counts)  # tokens that came later were never drawn
    return Tally.of_counts(theory, Counts(np.pad(fixed.counts, (0, added))))


@lru_cache(maxsize=1)
def _lifted(table: Table, movers: Settings, history: History) -> Order:
    # The margin keeps the rounding of an untouched logit from splitting its ties.
    logits, moved = table.logits(), movers.run(table.live, history).live.logits()
    return table.order_by(np.where(moved > logits + ROUNDING, moved, logits))
