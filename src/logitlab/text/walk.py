"""A chain on its way along a text. Scores, answers, diffs and the app all get their history from here."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np

from logitlab.core.history import History, State
from logitlab.core.trail import Token
from logitlab.sampling.settings import Settings
from logitlab.sampling.steps import Step
from logitlab.sampling.theory import Theory
from logitlab.text.rankings import Ranking, ranking
from logitlab.text.source import Chosen, Position, Source

Edited = Mapping[int, Ranking]  # by position, the logits that the user changed

REMEMBERED_CHAINS = 3  # for each position: the present settings, the ones before, and a pin


@dataclass(frozen=True)
class Walk:
    """A chain with the history and the state that it has gathered. One walk can go on in many ways."""

    settings: Settings
    history: History | None = None  # None at the start of a text, where the position brings the prompt
    named_among: Sequence[str] | None = None  # the tokens that a bias's indices refer to

    def history_at(self, position: Position) -> History:
        prompt = position.prompt_ids if self.settings.reads_history else ()
        return moved_to(self.history or History(prompt, len(prompt), position.tokens), position)

    def theory(self, position: Position, logits: Ranking | None = None, scoring: bool = False) -> Theory:
        """Give `logits` where they are edited, or shared with other walks. `scoring` is `Ranking.run`'s."""
        settings, history = self.settings, self.history_at(position)
        if self.named_among is not None and self.named_among is not position.tokens:
            settings = settings.for_other_tokens()
        logits = logits or ranking(position)
        return logits.run(settings.within(logits.vocabulary), history, scoring)

    def after(self, position: Position, token: Token, state: State) -> "Walk":
        """Once a token is taken at a position. `state` is that of `Theory.state_after`."""
        history = self.history_at(position)
        history = history.then(token) if self.settings.reads_history else history
        return Walk(self.settings, history.with_state(state), self.named_among or position.tokens)


@dataclass(frozen=True, eq=False, slots=True)
class Outcome:
    """What the chain made of the token that was taken at a position."""

    logprob: float | None = None  # -inf if a step cut it; None if the position does not list it
    cut_by: str | None = None
    state: State = ()  # what the samplers carried into the position
    state_after: State = ()
    left_out: Step | None = None  # see `Theory.left_out`


# Kept as long as their position is, so that taking one more token does not run the chain over the whole text.
_OUTCOMES: WeakKeyDictionary[Position, dict[object, Outcome]] = WeakKeyDictionary()


def outcomes(text: Sequence[Position], settings: Settings, edited: Edited) -> Iterator[Outcome]:
    """One for each position of one text, from its start. Every position has a chosen token."""
    walk, previous = Walk(settings), None
    for at, position in enumerate(text):
        # The previous outcome stands for all that came before, so a key takes no time to compare.
        known, key = _OUTCOMES.get(position, {}), (settings, edited.get(at), previous)
        if not (outcome := known.get(key)):
            outcome = _outcome(walk, position, edited.get(at))
            # A new dictionary each time, because another thread may be reading the old one.
            _OUTCOMES[position] = dict([*known.items(), (key, outcome)][-REMEMBERED_CHAINS:])
        yield outcome
        if settings.depends_on_past:
            walk, previous = walk.after(position, taken(position), outcome.state_after), outcome


def _outcome(walk: Walk, position: Position, edited: Ranking | None) -> Outcome:
    if isinstance(index := taken(position), str):
        state = walk.history_at(position).state
        return Outcome(state=state, state_after=state)
    theory = walk.theory(position, edited, scoring=True)
    logprob = theory.logprob(index)
    return Outcome(
        logprob,
        theory.cut_by(np.array([index]))[0] if logprob == -math.inf else None,
        tuple((each.step.name, each.context.state) for each in theory.stages if each.step.sampler.carries),
        theory.state_after(index),
        theory.left_out,
    )


def history_at(source: Source, at: int, edited: Edited | None = None) -> History:
    """What came before a position of a source. It serves any settings, with or without state."""
    start = source.text_start(at)
    first, here, earlier = source.positions[start], source.positions[at], source.positions[start:at]
    seen = [taken(position, position.tokens is first.tokens is here.tokens) for position in earlier]
    changed = tuple((place - start, each) for place, each in (edited or {}).items() if start <= place < at)
    state_under = _StateAfter(earlier, changed, shares_tokens(source)) if earlier else None
    history = History(
        [*first.prompt_ids, *seen], len(first.prompt_ids), first.tokens, state_under=state_under
    )
    return moved_to(history, here)


def moved_to(history: History, position: Position) -> History:
    return history.among(position.tokens, position.stops, position.values == "logits")


@dataclass(frozen=True)
class _StateAfter:
    """A class rather than a closure, so that equal texts give equal histories and caches can find them."""

    text: tuple[Position, ...]
    edited: tuple[tuple[int, Ranking], ...]
    shares_tokens: bool

    def __call__(self, settings: Settings) -> State:
        chain = settings if self.shares_tokens else settings.for_other_tokens()
        *_, last = outcomes(self.text, chain, dict(self.edited))
        return last.state_after


def taken(position: Position, by_index: bool = True) -> Token:
    """The chosen token's index, or its text if the position does not list it."""
    assert position.chosen is not None
    index = position.chosen.index if by_index and position.alternatives else None
    if index is None or (position.is_slice and position.logits[index] == -np.inf):
        return position.chosen.token
    return index


def index_at(position: Position, chosen: Chosen) -> int | None:
    """None if it was taken from another list, as a server's can be when it is asked again."""
    index, tokens = chosen.index, position.tokens
    return index if index is not None and index < len(tokens) and tokens[index] == chosen.token else None


def shares_tokens(source: Source) -> bool:
    """Whether an index means the same token at every position."""
    return all(position.tokens is source.positions[0].tokens for position in source.positions)
