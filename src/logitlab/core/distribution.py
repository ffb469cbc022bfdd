"""A probability for each token in play."""

from functools import cached_property

import numpy as np

from logitlab.core.candidates import Candidates, Floats, Ints


class Distribution:
    """The survivors, likeliest first. Arrays here are in that order unless they say otherwise."""

    def __init__(self, live: Candidates) -> None:
        self.live = live

    @classmethod
    def of_counts(cls, counts: Ints) -> "Distribution":
        """The shares of some counts, which are in the source's order."""
        seen = np.flatnonzero(counts)
        logits = np.full(len(counts), -np.inf)
        logits[seen] = np.log(counts[seen])
        return cls(Candidates.of(logits))

    @property
    def kept(self) -> int:
        return len(self.live)

    @property
    def indices(self) -> Ints:
        return self.live.indices

    @property
    def entropy_nats(self) -> float:
        return self.live.entropy_nats

    @property
    def top_prob(self) -> float:
        return 1 / self.live.total

    @cached_property
    def probs(self) -> Floats:
        return self.live.weights / self.live.total

    def dense(self) -> Floats:
        """Every token's probability, in the source's order."""
        probs = np.zeros(self.live.order.vocabulary)
        probs[self.indices] = self.probs
        return probs

    def probs_of(self, indices: Ints) -> Floats:
        places = self.live.find(indices)
        return np.where(places < 0, 0.0, self.live.weights[places] / self.live.total)

    def logprobs_of(self, indices: Ints) -> Floats:
        """Exact even where the probability underflows; -inf only for a token that was cut."""
        return self.live.gaps_of(indices) - self.live.log_total

    def prob(self, index: int) -> float:
        return float(self.probs_of(np.array([index]))[0])

    def logprob(self, index: int) -> float:
        return float(self.logprobs_of(np.array([index]))[0])
