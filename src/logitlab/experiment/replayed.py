"""A llama-server reply in the app: under its own settings, and with the random number behind each token."""

from dataclasses import replace
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from logitlab.core.candidates import Candidates
from logitlab.core.progress import Progress
from logitlab.display.numbers import counted
from logitlab.errors import LogitlabError
from logitlab.sampling.rules import Rules
from logitlab.sampling.settings import Settings
from logitlab.sampling.theory import Theory
from logitlab.text.source import Position, Source
from logitlab.text.walk import history_at

if TYPE_CHECKING:  # the replay stays off the path to the first frame
    from logitlab.audit.replay.follow import ReplayedDraw
    from logitlab.audit.replay.line import DrawLine


class Replayed(NamedTuple):
    source: Source
    settings: Settings
    seed: int


def replayed(source: Source, text: str, choice: int, progress: Progress) -> Source | Replayed:
    """`source` was read from `text`. It comes back as it is unless that holds settings and a seed too."""
    if not source.positions[0].token_ids or source.processed or '"seed"' not in text:
        return source
    from logitlab.audit.replay.follow import Follower
    from logitlab.audit.replay.reply import read_claim

    try:
        claim = read_claim(text, source.name, choice, progress)
    except LogitlabError:  # its logprobs can still be explored
        return source
    recording, settings = claim.recording, claim.settings
    if obstacle := recording.obstacle_under(settings):
        return _noted(source, obstacle.explanation)
    if len(recording.positions) != len(source.positions):
        return _noted(source, "only a part of the reply was opened")
    replay = Follower([recording], progress).replay(settings)
    if replay.first_miss is not None and (doubt := recording.doubt_under(settings)):
        return _noted(source, doubt.explanation)
    settings = settings.for_other_tokens()  # a bias names ids, and each position lists other tokens
    positions = tuple(_with_numbers(source, draw, settings) for draw in replay.draws)
    reading = f"{source.reading}; replayed, {replay.matched:,} of {counted(len(positions), 'token')} match"
    if replay.first_miss is not None:
        reading += f", the first miss at position {replay.first_miss:,}"
    if claim.settings.names_tokens:
        reading += "; its logit bias is left out here"
    return Replayed(replace(source, positions=positions, reading=reading), settings, recording.seed or 0)


def _noted(source: Source, reason: str) -> Source:
    return replace(source, reading=f"{source.reading}; not replayed, since {reason}")


def _with_numbers(source: Source, draw: "ReplayedDraw", settings: Settings) -> Position:
    position = source.positions[draw.at]
    if position.chosen is None:
        return position
    chosen = replace(position.chosen, random_number=draw.number, xtc_number=draw.xtc_number)
    numbered, live = replace(position, chosen=chosen), Candidates.of(position.logits)
    if draw.number is None:
        return numbered
    # The app's theory knows neither the unlisted mass nor the prompt's tokens, and must not invent a miss.
    theory = settings.run(live, history_at(source, draw.at) if settings.depends_on_past else None)
    line = server_line(numbered, live, theory, settings.engine.rules)
    return numbered if line.landed(draw.number) == draw.drawn else position


@lru_cache(maxsize=2)
def is_replayed(source: Source) -> bool:
    return any(each.chosen and each.chosen.random_number is not None for each in source.positions)


@lru_cache(maxsize=1)
def server_line(position: Position, live: Candidates, theory: Theory, rules: Rules) -> "DrawLine":
    """The theory's tokens as llama.cpp lays them out, with XTC's coin as it fell at this position."""
    from logitlab.audit.replay.line import line_of

    ids = np.arange(live.vocabulary) + 2**31  # a token that the user added comes last
    ids[: len(position.token_ids or ())] = position.token_ids or ()
    coin = position.chosen.xtc_number if position.chosen else None
    steps = [stage.step for stage in theory.stages]
    return line_of(live, ids, steps, theory.history, 1.0 if coin is None else coin, rules)
