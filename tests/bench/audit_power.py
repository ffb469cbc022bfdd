"""How often the audit is right, by seeded simulation. Run with `make bench ARGS=audit_power`.

The server has 60 tokens with probability proportional to 1/rank, and reports the top 20. Its sampler is
written out here, so that it shares no code with the theory that it is tested against.
"""

import zlib
from dataclasses import dataclass, field

import numpy as np

from logitlab.audit import Evidence, Listing, judge
from logitlab.audit.probes import averaged
from logitlab.sampling.settings import Settings
from logitlab.sampling.steps import parse_chain
from logitlab.text.source import Position

RAW = 1 / np.arange(1, 61) / (1 / np.arange(1, 61)).sum()
LISTED = 20
TOKENS = tuple(f" w{rank}" for rank in range(LISTED))
RUNS = 2000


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


HONEST = {
    "honest, T 0.7": Scenario("temperature=0.7", {"temperature": 0.7}),
    "honest, T 1": Scenario("temperature=1"),
    "honest, T 1.5": Scenario("temperature=1.5", {"temperature": 1.5}),
    "honest, T 0.7, top-p 0.8": Scenario("temperature=0.7,top_p=0.8", {"temperature": 0.7, "top_p": 0.8}),
    "honest, T 0.7, jitter 0.05": Scenario("temperature=0.7", {"temperature": 0.7}, jitter=0.05),
    "honest, min-p 0.1, jitter 0.05": Scenario("min_p=0.1", {"min_p": 0.1}, jitter=0.05),
    "honest, jitter 0.05, 100,000 draws": Scenario("temperature=1", jitter=0.05, draws=100_000),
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
}


def reported(random, jitter):
    probs = RAW * np.exp(random.normal(0, jitter, len(RAW)))
    probs = probs[:LISTED] / probs.sum()
    return Position(TOKENS, np.log(probs), "logprobs", float(probs.sum()))


def simulate(scenario, runs):
    """The share of runs with each verdict, with the right explanation, and with T inside the interval."""
    random = np.random.default_rng(zlib.crc32(repr(scenario).encode()))
    settings, probs = Settings.of(parse_chain(scenario.asked)), sampled(**scenario.used)
    exact = Listing(reported(random, 0))
    hits = dict.fromkeys(("consistent", "inconsistent", "inconclusive", "named", "covered"), 0)
    for _ in range(runs):
        listing, jitter = exact, 0.0
        if scenario.jitter:
            position, jitter = averaged([reported(random, scenario.jitter) for _ in range(3)])
            listing = Listing(position, jitter=jitter)
        counts = random.multinomial(scenario.draws, probs)
        audit = judge(Evidence(listing, counts[:LISTED], int(counts[LISTED:].sum()), jitter=jitter), settings)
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
