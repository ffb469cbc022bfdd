"""Many sampled continuations of one text: which came, how often, and how often they should have."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from logitlab.text.source import Chosen, text_pieces

_MARKER = re.compile(r"<.+>|\[.+\]")  # as </s> or <|im_end|>, where the toy model's stop is a full stop


@dataclass(frozen=True)
class Answer:
    """One sequence of tokens. Two answers can spell the same text with different tokens."""

    tokens: tuple[Chosen, ...]
    count: int
    logprob_nats: float  # by the chain rule, under the samplers that drew it
    ended: bool = False  # by a stop token, and not by the length limit
    logprobs: tuple[float, ...] = ()  # of each token, given those before it

    def then(self, chosen: Chosen, logprob: float, ended: bool) -> "Answer":
        return Answer(
            (*self.tokens, chosen), 0, self.logprob_nats + logprob, ended, (*self.logprobs, logprob)
        )

    @cached_property
    def pieces(self) -> list[str]:
        """What each token adds to the text. A marker that only ends it adds nothing."""
        pieces = text_pieces(self.tokens)
        if self.ended and _MARKER.fullmatch(pieces[-1]):
            pieces[-1] = ""
        return pieces

    @property
    def text(self) -> str:
        return "".join(self.pieces)

    @property
    def probability(self) -> float:
        return math.exp(min(self.logprob_nats, 0.0))


@dataclass(frozen=True)
class Answers:
    answers: tuple[Answer, ...]  # distinct, the most frequent first
    length: int  # the most tokens that a run could take
    conditional: bool = False  # some step saw only the top tokens

    @classmethod
    def of(cls, answers: Iterable[Answer], length: int, conditional: bool = False) -> "Answers":
        ranked = sorted(answers, key=lambda answer: (-answer.count, -answer.logprob_nats))
        return cls(tuple(ranked), length, conditional)

    @property
    def runs(self) -> int:
        return sum(answer.count for answer in self.answers)

    @property
    def measured_agreement(self) -> float | None:
        """The share of pairs of runs that did agree."""
        pairs = math.comb(self.runs, 2)
        return sum(math.comb(answer.count, 2) for answer in self.answers) / pairs if pairs else None
