"""A chain run along a stored text: what came before each position, and what became of each taken token."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from weakref import WeakKeyDictionary

import numpy as np

from logitlab.core.candidates import Candidates
from logitlab.core.history import History, State
from logitlab.sampling.settings import Settings
from logitlab.text.rankings import keep_rankings, ranking
from logitlab.text.source import Chosen, Position, Source

Edited = Mapping[int, Candidates]  # by position, the tokens in play where the user changed the logits

REMEMBERED_CHAINS = 8  # for each position: the present settings, a pin and a few rows of a sweep


@dataclass(frozen=True)
class Outcome:
    """What the chain made of the token that was taken at a position."""

    logprob: float | None = None  # -inf if a step cut it; None if the position does not list it
    cut_by: str | None = None
    state: State = ()  # what the samplers carried into the position
    state_after: State = ()
    needed_logits: bool = False  # a step that depends on the logits' offset changed something


# Kept as long as their position is, so that taking one more token does not run the chain over the whole text.
_OUTCOMES: WeakKeyDictionary[Position, dict[object, Outcome]] = WeakKeyDictionary()


def history_at(source: Source, at: int, edited: Edited | None = None) -> History:
    """What came before a position of a source. It serves any settings, with or without state."""
    start = source.text_start(at)
    first, here, earlier = source.positions[start], source.positions[at], source.positions[start:at]
    indices, unlisted = list(first.prompt_ids), dict[str, int]()
    for position in earlier:
        token = taken(position, position.tokens is first.tokens is here.tokens)
        indices.append(-1 - unlisted.setdefault(token, len(unlisted)) if isinstance(token, str) else token)
    changed = tuple((place - start, live) for place, live in (edited or {}).items() if start <= place < at)
    state_under = _StateAfter(tuple(earlier), changed, shares_tokens(source)) if earlier else None
    history = History(
        tuple(indices), len(first.prompt_ids), first.tokens, unlisted=tuple(unlisted), state_under=state_under
    )
    return history.among(here.tokens, here.stops)


def prompt_history(position: Position) -> History:
    """What came before the first position of a text."""
    return History(position.prompt_ids, len(position.prompt_ids), position.tokens)


def index_at(position: Position, chosen: Chosen) -> int | None:
    """None if it was taken from another list, as a server's can be when it is asked again."""
    index, tokens = chosen.index, position.tokens
    return index if index is not None and index < len(tokens) and tokens[index] == chosen.token else None


def shares_tokens(source: Source) -> bool:
    """Whether an index means the same token at every position."""
    return all(position.tokens is source.positions[0].tokens for position in source.positions)


def walk(text: Sequence[Position], settings: Settings, edited: Edited | None = None) -> Iterator[Outcome]:
    """One outcome for each position of one text, from its start. Every position has a chosen token."""
    history = prompt_history(text[0])
    for at, position in enumerate(text):
        if not settings.reads_history:
            history = History(tokens=position.tokens, state=history.state)
        history = history.among(position.tokens, position.stops)
        outcome = _outcome(position, (edited or {}).get(at), settings, history)
        yield outcome
        if settings.depends_on_past:
            history = replace(history.then(taken(position)), state=outcome.state_after)


@dataclass(frozen=True)
class _StateAfter:
    """A class rather than a closure, so that equal texts give equal histories and caches can find them."""

    text: tuple[Position, ...]
    edited: tuple[tuple[int, Candidates], ...]
    shares_tokens: bool

    def __call__(self, settings: Settings) -> State:
        chain = settings if self.shares_tokens else settings.for_other_tokens()
        keep_rankings(self.text)
        *_, last = walk(self.text, chain, dict(self.edited))
        return last.state_after


def taken(position: Position, by_index: bool = True) -> int | str:
    """The chosen token's index, or its text if the position does not list it."""
    assert position.chosen is not None
    index = position.chosen.index if by_index and position.alternatives else None
    if index is None or (position.is_slice and position.logits[index] == -np.inf):
        return position.chosen.token
    return index


def _outcome(position: Position, live: Candidates | None, settings: Settings, history: History) -> Outcome:
    index = taken(position)
    if isinstance(index, str):
        return Outcome(state=history.state, state_after=history.state)
    if live:
        return _run(live, index, settings, history)
    known, key = _OUTCOMES.get(position, {}), (settings.active, settings.engine.rules, history)
    if key not in known:
        outcome = _run(ranking(position).whole, index, settings, history)
        # A new dictionary each time, because another thread may be reading the old one.
        _OUTCOMES[position] = known = dict([*known.items(), (key, outcome)][-REMEMBERED_CHAINS:])
    return known[key]


def _run(live: Candidates, index: int, settings: Settings, history: History) -> Outcome:
    theory = settings.within(live.vocabulary).run(live, history)
    logprob = theory.logprob(index)
    return Outcome(
        logprob,
        theory.cut_by(np.array([index]))[0] if logprob == -math.inf else None,
        tuple((each.step.name, each.context.state) for each in theory.stages if each.step.sampler.carries),
        theory.after(index).state if settings.carries_state else (),
        any(each.step.sampler.needs_logits and not each.changed_nothing for each in theory.stages),
    )
