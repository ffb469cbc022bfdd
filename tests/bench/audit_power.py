"""How often the audit is right, by seeded simulation. Run with `make bench ARGS=audit_power`.

The server has 60 tokens with probability proportional to 1/rank, and reports the top 20. Its sampler is
written out here, so that it shares no code with the theory that it is tested against.
"""

import zlib
from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from logitlab.audit.evidence import BelowList, Evidence, Sample
from logitlab.audit.listed import ListedTokens
from logitlab.audit.plan import further_draws
from logitlab.audit.probes import averaged
from logitlab.audit.verdict import judge
from logitlab.sampling.settings import Settings
from logitlab.sampling.steps import parse_chain
from logitlab.text.source import Position

RAW = 1 / np.arange(1, 61) / (1 / np.arange(1, 61)).sum()
LISTED = 20
TOKENS = tuple(f" w{rank}" for rank in range(LISTED))
RUNS = 500


def sampled(temperature=1.0, top_k=0, top_p=1.0, min_p=0.0, raw=RAW):
    """What a server draws from; `raw` is likeliest first."""
    probs = raw ** (1 / temperature) if temperature else (raw == raw.max()) * 1.0
    if top_k:
        probs[top_k:] = 0
    probs[np.cumsum(probs) - probs >= top_p * probs.sum()] = 0
    probs[probs < min_p * probs[0]] = 0
    return probs / probs.sum()


@dataclass(frozen=True)
class Scenario:
    asked: str
    used: dict = field(default_factory=dict)
    named: str = "as asked"  # how the right explanation starts
    jitter: float = 0.0
    draws: int = 1000
    withholds: bool = False  # it gives no logprob for a token outside the list, as OpenAI does


def deep_top_k(temperature, k, draws=2000, **options):
    used = {"temperature": temperature, "top_k": k}
    return Scenario(f"temperature={temperature}", used, f"a hidden top-k of {k}", draws=draws, **options)


HONEST = {
    "honest, T 0.7": Scenario("temperature=0.7", {"temperature": 0.7}),
    "honest, T 1": Scenario("temperature=1"),
    "honest, T 1.5": Scenario("temperature=1.5", {"temperature": 1.5}),
    "honest, T 0.7, top-p 0.8": Scenario("temperature=0.7,top_p=0.8", {"temperature": 0.7, "top_p": 0.8}),
    "honest, T 0.7, jitter 0.05": Scenario("temperature=0.7", {"temperature": 0.7}, jitter=0.05),
    "honest, min-p 0.1, jitter 0.05": Scenario("min_p=0.1", {"min_p": 0.1}, jitter=0.05),
    "honest, jitter 0.05, 100,000 draws": Scenario("temperature=1", jitter=0.05, draws=100_000),
    "honest, T 0.7, 2,000 draws": Scenario("temperature=0.7", {"temperature": 0.7}, draws=2000),
    "honest, T 1, 2,000 draws": Scenario("temperature=1", draws=2000),
    "honest, T 1, 2,000 draws, jitter 0.05": Scenario("temperature=1", draws=2000, jitter=0.05),
    "honest, T 1, 2,000 draws, logprobs withheld": Scenario("temperature=1", draws=2000, withholds=True),
}
FAULTY = {
    "T 0.7 asked, 1 used": Scenario("temperature=0.7", {}, "temperature ignored"),
    "T 0.7 asked, greedy": Scenario("temperature=0.7", {"temperature": 0}, "greedy"),
    "T 0.7, hidden top-k 5": Scenario(
        "temperature=0.7", {"temperature": 0.7, "top_k": 5}, "a hidden top-k of 5"
    ),
    "T 1, hidden top-k 5": Scenario("temperature=1", {"top_k": 5}, "a hidden top-k of 5"),
    "T 1, hidden top-p 0.9": Scenario("temperature=1", {"top_p": 0.9}, "a hidden cut among the unlisted"),
    "T 1 asked, 0.8 used": Scenario("temperature=1", {"temperature": 0.8}, "a different temperature"),
    "T 0.7 asked, 1 used, jitter 0.05": Scenario("temperature=0.7", {}, "temperature ignored", jitter=0.05),
    "T 0.7, hidden top-k 40, 2,000 draws": deep_top_k(0.7, 40),
    "T 1, hidden top-k 40, 2,000 draws": deep_top_k(1, 40),
    "T 0.7, hidden top-k 50, 2,000 draws": deep_top_k(0.7, 50),
    "T 1, hidden top-k 50, 2,000 draws": deep_top_k(1, 50),
    "T 0.7, hidden top-k 40": deep_top_k(0.7, 40, draws=1000),
    "T 1, hidden top-k 50": deep_top_k(1, 50, draws=1000),
    "T 0.7, hidden top-k 40, 2,000 draws, jitter 0.05": deep_top_k(0.7, 40, jitter=0.05),
    "T 1, hidden top-k 50, 2,000 draws, jitter 0.05": deep_top_k(1, 50, jitter=0.05),
    "T 0.7, hidden top-k 40, 2,000 draws, logprobs withheld": deep_top_k(0.7, 40, withholds=True),
    "T 1, hidden top-k 50, 2,000 draws, logprobs withheld": deep_top_k(1, 50, withholds=True),
}


def reported(random, jitter):
    probs = RAW * np.exp(random.normal(0, jitter, len(RAW)))
    probs = probs[:LISTED] / probs.sum()
    return Position(TOKENS, np.log(probs), "logprobs", float(probs.sum()))


def drawn(random, probs, draws, scenario):
    """Each draw reports its token's logprob, unless it is unlisted and the scenario withholds those."""
    counts = random.multinomial(draws, probs)
    ranks = np.flatnonzero(counts[LISTED:]) + LISTED
    errors = random.normal(0, scenario.jitter, len(ranks)) / np.sqrt(counts[ranks])
    names = [f" w{rank}" for rank in ranks]
    logprobs = {} if scenario.withholds else dict(zip(names, np.log(RAW[ranks]) + errors, strict=True))
    if scenario.jitter:
        for rank in np.flatnonzero(counts[:LISTED]):
            logprobs[TOKENS[rank]] = np.log(RAW[rank]) + random.normal(
                0, scenario.jitter / counts[rank] ** 0.5
            )
    return Sample(counts[:LISTED], Counter(dict(zip(names, counts[ranks].tolist(), strict=True))), logprobs)


def audits(scenario, runs):
    random = np.random.default_rng(zlib.crc32(repr(scenario).encode()))
    settings, exact = Settings.of(parse_chain(scenario.asked)), ListedTokens(reported(random, 0))
    further = further_draws(exact, settings, scenario.draws)
    # A server that obeys the temperature obeys the further draws' too; one that does not, keeps its own.
    obeys = scenario.used.get("temperature", 1) == settings.temperature
    probs_at_one = sampled(**scenario.used | ({"temperature": 1} if obeys else {}))
    for _ in range(runs):
        listed, jitter = exact, 0.0
        if scenario.jitter:
            position, jitter = averaged([reported(random, scenario.jitter) for _ in range(3)])
            listed = ListedTokens(position, jitter=jitter)
        main = drawn(random, sampled(**scenario.used), scenario.draws, scenario)
        below = (
            BelowList.of(listed, main, drawn(random, probs_at_one, further, scenario), jitter)
            if further
            else None
        )
        yield judge(
            Evidence(listed, main.counts, main.unlisted.total(), jitter=jitter, below=below), settings
        )


def simulate(scenario, runs):
    """The share of runs with each verdict, with the right explanation, and with T inside the interval."""
    hits = dict.fromkeys(("consistent", "inconsistent", "inconclusive", "named", "covered"), 0)
    for audit in audits(scenario, runs):
        found = audit.effective_temperature
        hits[audit.verdict] += 1
        hits["named"] += audit.explanation.startswith(scenario.named)
        hits["covered"] += found.low <= scenario.used.get("temperature", 1) <= found.high
    return {key: count / runs for key, count in hits.items()}


def main() -> None:
    print(f"{RUNS:,} runs each\n")
    print(
        "| Server | Inconsistent | Inconclusive | Rightly named | Interval covers T |\n|---|--:|--:|--:|--:|"
    )
    for name, scenario in (HONEST | FAULTY).items():
        shares = simulate(scenario, RUNS)
        cells = [f"{shares[key]:.1%}" for key in ("inconsistent", "inconclusive", "named", "covered")]
        if name in FAULTY:
            cells[-1] = ""
        print(f"| {name} | {' | '.join(cells)} |", flush=True)
