"""From the evidence to a verdict, its explanation and its remedy."""

from collections.abc import Iterator

from logitlab.audit.agreement import LEVEL, failures_explain, p_value
from logitlab.audit.evidence import LEAST_JITTER, Evidence
from logitlab.audit.expectation import Expectation, cuts, expect, uncomputable
from logitlab.audit.power import cut_name, shortfall, unplaced_cuts
from logitlab.audit.result import Audit, Estimate, Verdict
from logitlab.audit.rivals import best_rival
from logitlab.audit.temperature import effective_temperature
from logitlab.sampling.settings import Settings


def judge(evidence: Evidence, settings: Settings) -> Audit:
    asked = expect(evidence.listing, settings, evidence.noise)
    found = effective_temperature(evidence, asked)
    no_theory = uncomputable(evidence.listing, asked)
    p = p_value(evidence, asked) if evidence.draws and not no_theory else None
    obstacle = no_theory or evidence.obstacle
    verdict, explanation, remedy = _conclude(evidence, asked, p, obstacle)
    return Audit(
        evidence.listing.position,
        settings,
        evidence.counts,
        verdict,
        p,
        explanation,
        remedy,
        found,
        evidence.unlisted,
        evidence.failed,
        tuple(_notes(evidence, asked, found if verdict == "consistent" else None)),
        evidence.listing.shared,
    )


def _conclude(
    evidence: Evidence,
    asked: Expectation,
    p: float | None,
    obstacle: tuple[str, str] | None,
) -> tuple[Verdict, str, str]:
    if obstacle:
        return ("inconclusive", *obstacle)
    if p is None or p >= LEVEL:
        reason = shortfall(evidence, asked)
        return ("inconclusive", *reason) if reason else ("consistent", "as asked", "")
    if failures_explain(evidence, asked):
        return (
            "inconclusive",
            "the failed draws may be those of the tokens that are missing",
            "Mend the cause of the failures, or use another prompt",
        )
    return ("inconsistent", *best_rival(evidence, asked))


def _notes(evidence: Evidence, asked: Expectation, passed: Estimate | None) -> Iterator[str]:
    listing = evidence.listing
    if listing.raw.is_slice:
        covered = listing.raw.covered
        mass = "an unknown share" if covered is None else f"{min(covered, 0.999):.1%}"
        yield f"The {len(listing.rows)} listed tokens hold {mass} of the mass; shares are among them."
    if unplaced := unplaced_cuts(asked):
        names = " and ".join(map(cut_name, unplaced))
        yield f"The place of {names} cannot be computed from the listed tokens, only bounded."
    if shared := int(listing.sizes[listing.sizes > 1].sum()):
        yield f"{shared} tokens have empty or duplicate texts, and are pooled by text."
    if evidence.jitter > LEAST_JITTER:
        yield f"Logprobs vary by about {evidence.jitter:.2f} between requests, which is allowed for."
    if (
        passed
        and asked.settings.temperature != 1
        and not cuts(asked.settings)
        and passed.low <= 1 <= passed.high
    ):
        yield "The temperature is too near 1 for these draws to show that it is applied."
