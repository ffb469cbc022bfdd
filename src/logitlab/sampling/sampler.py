"""What a sampler is: a function from the tokens in play to the tokens in play, and all that is known of it.

Flags, controls, help, warnings and property tests are made from the declaration, so nothing else lists
samplers by name.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from logitlab.core.candidates import Candidates
from logitlab.core.history import History
from logitlab.core.ranges import SHARE, Range
from logitlab.sampling.rules import Rules
from logitlab.sampling.texts import Texts

# A sum that reaches its threshold on paper reaches it here: 0.7 + 0.2 is 0.8999999999999999 in floats.
SLACK = 1e-12
LOG_FLOAT32_MAX = 88.7228391  # engines work in float32, and overflow from here


class Context(NamedTuple):
    """What a sampler may need beside its own value."""

    rules: Rules = Rules()
    history: History = History()  # it holds tokens only for one that `reads_history`
    options: Mapping[str, Any] = {}
    state: float = math.nan  # for one that `carries` a number

    @property
    def min_keep(self) -> int:
        return int(self.options.get("min_keep", 1))

    def window_start(self, usual_window: int | None, skip_prompt: bool = False) -> int:
        """Where the step's `window` starts in the history, or else the engine's. -1 and None take all."""
        first = self.history.prompt_length if skip_prompt else 0
        window = self.options.get("window", usual_window)
        return first if window is None or window < 0 else max(len(self.history.seen) - int(window), first)


class StepOption(NamedTuple):
    name: str
    range: Range | Texts
    default: Any  # or BY_ENGINE
    usual: float | None = None  # what its sampler is added with, where that is not the default


BY_ENGINE = math.inf  # the default of an option that the engine's rules settle
MIN_KEEP = StepOption("min_keep", Range(0, 10**9, whole=True), 1)
WINDOW = StepOption("window", Range(-1, 10**9, whole=True), BY_ENGINE)
CHANCE = StepOption("chance", SHARE, 1, usual=0.5)  # the chain tosses a coin for a step that has it


class Carried(NamedTuple):
    """A number that a sampler carries from one token of an answer to the next."""

    name: str
    start: Callable[[float], float]  # from the step's value
    # From the step's value and context, and the taken token's logprob before the step and after it.
    update: Callable[[float, Context, float, float], float]
    unit: str = ""


class Needs(NamedTuple):
    """What a sampler depends on that a server's top-N list lacks."""

    logits: bool = False  # the logits' offset, which logprobs have lost
    tail: bool = False  # the mass that the list leaves out
    every_token: bool = False  # how that mass is spread


class Effects(NamedTuple):
    """What it does to logits, for the code that reorders a chain or searches for a value."""

    reorders: bool = False  # it can change which token ranks above which, though it is no "move"
    drops_top: bool = False  # it is a cut that can remove the likeliest token
    loosens: bool = False  # it is a cut that keeps more tokens as its value rises
    adds: bool = False  # it adds to logits an amount in proportion to its value, whatever they are
    scale_free: bool = False  # dividing all logits before it gives what dividing them after it does


NO_NEEDS, NO_EFFECTS = Needs(), Effects()
Apply = Callable[[Candidates, Any, Context], Candidates]


@dataclass(frozen=True, eq=False)
class Sampler:
    name: str
    label: str
    apply: Apply  # it returns its argument itself when it changes nothing
    meaning: str
    # "move" changes chosen tokens' logits, "temperature" divides all of them, "reshape" changes all of them
    # in another way, and "cut" removes tokens and leaves the others' logits alone.
    kind: Literal["move", "temperature", "reshape", "cut"]
    range: Range
    off: float | tuple[()]
    step: float  # one nudge
    usual: float  # where it starts when it is added
    sweep: tuple[float, ...]
    options: tuple[StepOption, ...] = ()
    also_off: float | None = None  # -1 makes every negative value off, as engines read it
    on_with: str | None = None  # an option that keeps it on at its `off` value, unless that option is 0
    off_is_largest: bool = False  # off lies beyond the largest value, whatever number stands for it
    nudge: Callable[[float, int, int], float] | None = None  # value, steps and vocabulary size to new value
    short_flag: str | None = None

    names_tokens: bool = False  # its value is (index, amount) pairs, which mean nothing in another list
    reads_history: bool = False
    carries: Carried | None = None
    replaces_chain: bool = False  # some engines run little else beside it; see `Rules.beside_mirostat`
    needs: Needs = NO_NEEDS
    effects: Effects = NO_EFFECTS
    # It gives the same result with an unsorted tail; `sampling.head` says what it may then use.
    works_on_head: bool = False

    # Why it changed nothing, if it knows better than the general reasons. {label} and {engine} are filled in.
    idle: Callable[[Candidates, Any, Context], str] | None = None
    divisor: Callable[[Candidates, Any, Context], float] | None = None  # the T that a temperature settles on

    @property
    def moves_tokens(self) -> bool:
        return self.kind == "move"

    @property
    def is_temperature(self) -> bool:
        return self.kind == "temperature"

    @property
    def cuts(self) -> bool:
        return self.kind == "cut"

    @property
    def keeps_order(self) -> bool:
        return not (self.moves_tokens or self.effects.reorders)

    @property
    def reads_texts(self) -> bool:
        """Whether it looks for texts among the tokens, as DRY does for its breakers."""
        return any(isinstance(option.range, Texts) for option in self.options)

    @property
    def flag(self) -> str:
        return f"--{self.name.replace('_', '-')}"

    def nudged(self, value: float, steps: int, vocabulary: int) -> float:
        """The value after some presses of a key; negative steps go down."""
        value = self.nudge(value, steps, vocabulary) if self.nudge else value + steps * self.step
        return min(max(round(value, 10), self.range.low), self.range.high)
