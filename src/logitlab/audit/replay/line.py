"""llama.cpp's draw: its random numbers, and the order in which it lays its candidates from 0 to 1."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from logitlab.core.candidates import Candidates, Floats, Ints
from logitlab.core.distribution import Distribution
from logitlab.core.history import History
from logitlab.engines import llama_cpp
from logitlab.sampling.chain import run_chain
from logitlab.sampling.cuts import XTC_HIGHEST, min_p
from logitlab.sampling.rules import Rules
from logitlab.sampling.sampler import Context
from logitlab.sampling.steps import Step
from logitlab.sampling.theory import Stage, Theory

WORD = 2**32
EDGE = 1e-5  # the server sums in float32, so a number this near an edge may fall on either side
FLOAT32_UNDERFLOW = -87.0  # a weight below exp of this may be 0 on the server
_SORTING = ("top_k", "top_p", "top_n_sigma", "xtc", "dynamic_temperature", "mirostat_1", "mirostat_2")


def random_numbers(seed: int, count: int) -> tuple[Floats, Floats]:
    """The first numbers for the draws, and for XTC. Each has a std::mt19937 of its own, from the one seed."""
    words = np.frombuffer(np.random.RandomState(seed % WORD).bytes(8 * count), "<u4").astype(np.float64)
    return (words[0::2] / WORD + words[1::2]) / WORD, words[:count] / WORD


@dataclass(frozen=True, eq=False)
class DrawLine:
    """The numbers from 0 to 1, cut into the tokens' shares as the server cuts them."""

    theory: Theory  # with XTC's coin already tossed
    indices: Ints  # the survivors, in the server's order
    running: Floats  # where each one's share ends
    tosses_coin: bool

    @property
    def is_lone(self) -> bool:
        """Whether the server's list has one entry. It also counts the entries that were left at -inf."""
        return self.theory.live.slots == 1

    @property
    def is_undefined(self) -> bool:
        """A token of probability 0 makes the entropy in llama.cpp's typical NaN, and its sort arbitrary."""
        reaching = (stage.before[0][1] for stage in self.theory.stages if stage.step.name == "typical_p")
        return any(live.slots > len(live) or live.gap_at(-1) < FLOAT32_UNDERFLOW for live in reaching)

    def landed(self, number: float) -> int:
        return int(self.indices[min(int(np.searchsorted(self.running, number)), len(self.indices) - 1)])

    def stretch(self, index: int) -> tuple[float, float] | None:
        """The numbers that draw a token; None if it was cut."""
        for place in np.flatnonzero(self.indices == index).tolist():
            return float(self.running[place - 1]) if place else 0.0, float(self.running[place])
        return None

    def agrees_with(self, other: "DrawLine") -> bool:
        return np.array_equal(self.indices, other.indices) and bool(
            np.abs(self.running - other.running).max() < EDGE / 2
        )


def line_of(
    live: Candidates,
    ids: Ints,
    steps: Sequence[Step],
    history: History,
    xtc_number: float,
    rules: Rules = llama_cpp.ENGINE.rules,
) -> DrawLine:
    """`ids` holds the model's number for each index, since the list starts in that order."""
    xtc_at = next((at for at, step in enumerate(steps) if step.name == "xtc"), None)
    tossed, tosses_coin = list(steps), False
    if xtc_at is not None:
        xtc = tossed.pop(xtc_at)
        if xtc.value <= XTC_HIGHEST and xtc_number <= xtc.all_options["chance"]:
            certain = tuple(option for option in xtc.options if option[0] != "chance")
            tossed.insert(xtc_at, replace(xtc, options=certain))
    theory = run_chain(live, tossed, rules, history)
    if xtc_at is not None:
        reaching = theory.stages[xtc_at - 1].after[0][1] if xtc_at else live
        tosses_coin = reaching.slots > 1 and steps[xtc_at].value <= XTC_HIGHEST
    indices = _in_order(theory, ids)
    return DrawLine(theory, indices, np.cumsum(theory.probs_of(indices)), tosses_coin)


def _in_order(theory: Theory, ids: Ints) -> Ints:
    """The last step that sorts decides. The others keep the order, even where they change the ranks."""
    survivors = theory.indices
    for stage in reversed(theory.stages):
        before = stage.before[0][1]
        if stage.step.name == "typical_p":
            distances = np.abs(Distribution(before).logprobs_of(survivors) + before.entropy_nats)
            return survivors[np.argsort(distances, kind="stable")]
        if _sorts(stage):
            return survivors[np.argsort(before.find(survivors))]
    return survivors[np.argsort(ids[survivors], kind="stable")]


def _sorts(stage: Stage) -> bool:
    if stage.step.name == "min_p" and stage.context.min_keep > 1:  # it sorts only to make up that number
        return len(min_p(stage.before[0][1], stage.step.value, Context())) < stage.context.min_keep
    return stage.step.name in _SORTING
