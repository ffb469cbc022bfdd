"""What some settings predict about the draws, as far as a top-N list and jittery logprobs can say."""

from dataclasses import dataclass

import numpy as np

from logitlab.audit.evidence import LEAST_JITTER, Listing, Mask
from logitlab.core.candidates import Candidates, Floats
from logitlab.sampling.catalog import PENALTIES, TEMPERATURES
from logitlab.sampling.settings import Settings
from logitlab.sampling.steps import Step

# These read the entropy or spread of the whole vocabulary, which no bound on the tail pins down.
NEED_EVERY_TOKEN = ("typical_p", "eta", "top_n_sigma", "top_h")


@dataclass(frozen=True, eq=False)
class Expectation:
    """Rows are sure (kept whatever is unknown), ruled out, or part of the rest with the unlisted tokens."""

    settings: Settings
    probs: Floats  # given that a draw is of a sure row; 0 for the others
    possible: Mask
    doubtful: Mask  # kept or cut, depending on the unlisted tokens
    rest: tuple[float, float]  # bounds on the share of draws that are not of a sure row
    unlisted: tuple[float, ...]  # the share of unlisted draws under each completion of the list
    is_firm: bool  # false if even the ratios between sure rows depend on the unlisted tokens

    @property
    def sure(self) -> Mask:
        return self.probs > 0

    def without(self, row: int) -> "Expectation":
        """The same, with one row moved to the rest."""
        probs, share = self.probs.copy(), float(self.probs[row])
        probs[row] = 0
        low, high = self.rest
        rest = (low, high + (1 - high) * share)
        return Expectation(
            self.settings, probs / probs.sum(), self.possible, self.doubtful, rest, self.unlisted, True
        )


def cuts(settings: Settings) -> tuple[Step, ...]:
    return tuple(
        step for step in settings.active if step.name not in TEMPERATURES and not step.sampler.moves_tokens
    )


def expect(listing: Listing, settings: Settings, jitter: float = LEAST_JITTER) -> Expectation:
    outcomes = [_outcome(listing, settings, whole) for whole in listing.completions]
    kept = np.array([probs > 0 for probs, _ in outcomes])
    always, ever = np.logical_and.reduce(kept), np.logical_or.reduce(kept)
    doubtful = listing.pooled(ever & ~always) > 0
    on_edge = []
    if cuts(settings) or settings.temperature == 0:
        for shaken in listing.shaken(jitter):
            probs, unlisted = _outcome(listing, settings, shaken)
            if ((probs > 0) != kept[0]).any() or bool(unlisted) != bool(outcomes[0][1]):
                always, ever = always & (probs > 0), ever | (probs > 0)
                on_edge.append((probs, unlisted))
    sure = (listing.pooled(always) > 0) & (listing.pooled(ever & ~always) == 0) & ~listing.unreliable
    shapes, lows, highs = [], [], []
    for probs, unlisted in (*outcomes, *on_edge):
        rows = listing.pooled(probs)
        inside = float(rows[sure].sum())
        others = unlisted + float(rows[~sure & ~listing.unreliable].sum())
        shapes.append(np.where(sure, rows, 0) / (inside or 1))
        lows.append(others / (others + inside or 1))  # draws of unreliable rows may all be lost
        highs.append(min(others + float(rows[listing.unreliable].sum()), 1.0))
    return Expectation(
        settings,
        shapes[0],
        listing.pooled(ever) > 0,
        doubtful,
        (min(lows), max(highs)),
        tuple(unlisted for _, unlisted in outcomes),
        all(np.allclose(shape, shapes[0], rtol=0.01) for shape in shapes[: len(outcomes)]),
    )


def _outcome(listing: Listing, settings: Settings, whole: Candidates) -> tuple[Floats, float]:
    """The probability of each listed token, and of all others together."""
    theory, count = settings.run(whole, listing.history), len(listing.rows)
    unlisted = float(theory.probs[theory.indices >= count].sum())
    return theory.probs_of(np.arange(count)), unlisted


def listed_theory(listing: Listing, settings: Settings) -> Floats:
    """Each row's probability, given that a draw is listed. Cuts see a middling guess at the tail."""
    whole = listing.completions[min(1, len(listing.completions) - 1)]
    rows = listing.pooled(_outcome(listing, settings, whole)[0])
    return rows / (float(rows.sum()) or 1.0)


def uncomputable(listing: Listing, expectation: Expectation) -> tuple[str, str] | None:
    """Why there is no theory to test against, and what to do about it."""
    settings, raw = expectation.settings, listing.raw
    for step in settings.active:
        label, drop = step.sampler.label, f"Audit without {step.sampler.label}"
        if step.name == "repetition_penalty":
            return "the repetition penalty cannot be computed from logprobs", "Audit without it"
        if step.name in PENALTIES and not raw.prompt_ids and not settings.engine.rules.counts_skip_prompt:
            return f"the {label} penalty cannot be computed without the prompt's tokens", "Audit without it"
        shifts_shape = not expectation.is_firm and step.name in ("xtc", "dynamic_temperature")
        if raw.is_slice and (step.name in NEED_EVERY_TOKEN or shifts_shape):
            return f"{label} cannot be computed from the top {len(raw.tokens)} tokens", drop
    return None
