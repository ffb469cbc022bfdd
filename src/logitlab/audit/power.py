"""Whether draws that agree with theory could have disagreed. If not, agreement is no pass."""

import math

import numpy as np

from logitlab.audit.agreement import AUDIT_LEVEL, main_p_value
from logitlab.audit.evidence import Evidence
from logitlab.audit.expectation import Expectation, cuts, listed_theory, tosses_coin
from logitlab.audit.finding import Finding
from logitlab.sampling.labels import step_label
from logitlab.sampling.settings import Settings
from logitlab.sampling.steps import Step

FEWEST_DRAWS = 150
FEWEST_OFF_TOP = 50  # draws expected on tokens other than the likeliest
LEAST_INFORMATION = 50  # about log T; with this much, half or twice the temperature is nearly always caught
LEAST_TESTED_SHARE = 0.5
MOST_FAILED_SHARE = 0.1
CLEARLY_NOT_ONE = 1.25  # a temperature this far from 1, either way, must be told apart from 1
MOST_JITTER = 0.25
MEND_FAILURES = "Mend the cause of the failures, then audit again"
_LONGER_LIST = "have the server list more tokens (vLLM: --max-logprobs)"


def shortfall(evidence: Evidence, asked: Expectation) -> Finding | None:
    """What stands in the way of a pass, and what to change."""
    draws, settings = evidence.draws, asked.settings
    if evidence.failed > MOST_FAILED_SHARE * (draws + evidence.failed):
        return Finding("too many draws failed", MEND_FAILURES)
    if draws < FEWEST_DRAWS:
        return Finding("too few draws", "Ask for 1,000 draws with -n")
    if evidence.jitter > MOST_JITTER:
        return Finding(
            "the reported logprobs vary too much between requests", "Audit one replica, while it is idle"
        )
    if settings.temperature == 0 or any(s.name == "top_k" and s.value == 1 for s in settings.active):
        off_top = 1 - listed_theory(evidence.listed, Settings(())).max()
        return _too_peaked(draws, off_top) if draws * off_top < FEWEST_OFF_TOP else None
    tested = int(evidence.counts[asked.sure].sum())
    covered = evidence.listed.raw.covered
    if covered is not None and covered < LEAST_TESTED_SHARE and any(asked.unlisted):
        return Finding(
            f"the listed tokens cover too little mass: {covered:.0%}",
            f"Use a narrower prompt, or {_LONGER_LIST}",
        )
    # Tokens that a default penalty may lower are listed too, and the ratios of the others do not need them.
    if evidence.counts[asked.sure | asked.penalised].sum() < LEAST_TESTED_SHARE * draws:
        return Finding(
            f"the listed tokens cover too little mass: only {tested / draws:.0%} of the draws can be tested",
            f"Use a narrower prompt or a lower temperature, or {_LONGER_LIST}",
        )
    if not tested:
        return Finding("every likely token is in the prompt, where a penalty acts", "Use another prompt")
    probs = asked.probs[asked.sure]
    if tested * (1 - probs.max()) < FEWEST_OFF_TOP:
        return _too_peaked(draws, (1 - probs.max()) * tested / draws)
    information = tested * float(np.cov(np.log(probs), aweights=probs, bias=True))
    if information < LEAST_INFORMATION:
        needed = _more(draws * LEAST_INFORMATION / max(information, 1e-9))
        return Finding(
            "too few draws to tell temperatures apart", f"Use a prompt with less even odds{needed}"
        )
    far_from_one = not 1 / CLEARLY_NOT_ONE < settings.temperature < CLEARLY_NOT_ONE
    ignored = settings.without(settings.temperature_name)
    if far_from_one and main_p_value(evidence, evidence.expect(ignored)) >= AUDIT_LEVEL:
        return Finding(
            "too few draws to rule out an ignored temperature", f"Ask for {4 * draws:,} draws with -n"
        )
    return _unseen_tail(evidence, asked)


def _too_peaked(draws: int, off_top: float) -> Finding:
    needed = _more(FEWEST_OFF_TOP / max(off_top, 1e-9))
    if off_top > 0.2:
        return Finding("too few draws", f"Ask for {max(2 * draws, 1000):,} draws with -n")
    return Finding(
        "the prompt is too peaked at these settings", f"Use a prompt with more likely answers{needed}"
    )


def _more(draws: float) -> str:
    return f", or -n {math.ceil(draws * 1.2 / 100) * 100}" if draws < 50_000 else ""


def _unseen_tail(evidence: Evidence, asked: Expectation) -> Finding | None:
    if len(asked.unlisted) < 2:
        return None
    for step in unplaced_cuts(asked):
        without = evidence.expect(asked.settings.without(step.name))
        is_unchecked = without.possible.sum() == asked.possible.sum() and without.rest[0] <= asked.rest[1]
        if not step.is_default and is_unchecked and evidence.draws * without.unlisted[1] >= 10:
            return Finding(
                f"{step_label(step)} cannot be computed from the top {len(evidence.listed.rows)} tokens",
                f"Audit a tighter cut or none, or {_LONGER_LIST}",
            )
    is_due = not cuts(asked.settings) and evidence.draws * asked.unlisted[1] >= 10
    if is_due and not evidence.unlisted and not evidence.below:
        return Finding(
            "no draw fell outside the listed tokens, so a hidden cut may lie just beyond them",
            "Audit at temperature 1, where the share of unlisted draws is known exactly",
        )
    return None


def unplaced_cuts(asked: Expectation) -> tuple[Step, ...]:
    """Cuts whose place depends on tokens that the server does not list."""
    tail_cuts = tuple(step for step in cuts(asked.settings) if not tosses_coin(step))
    if any(asked.unlisted):
        return tail_cuts
    return tuple(step for step in tail_cuts if asked.doubtful.any() and step.sampler.needs_tail)
