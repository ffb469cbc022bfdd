"""Walk along recorded answers with their seeds, and see which token each random number draws."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from logitlab.audit.replay.line import EDGE, DrawLine, random_numbers
from logitlab.audit.replay.recording import Recording
from logitlab.audit.replay.tail import Site
from logitlab.core.history import History, State
from logitlab.core.progress import Progress, silent
from logitlab.sampling.settings import Settings
from logitlab.text.source import Position

ROUNDING = 2e-5  # float32 can put a token on the other side of a cut whose value is this near, as a share

DrawResult = Literal["match", "miss", "short list", "gap", "undefined"]


@dataclass(frozen=True)
class ReplayedDraw:
    at: int
    result: DrawResult
    number: float | None = None  # None where none was used, or it is not known which
    xtc_number: float | None = None
    drawn: int | None = None  # the index of the token that the settings draw
    stretch: tuple[float, float] | None = None  # the numbers that draw the token taken, unless it is cut
    cut_by: str | None = None
    is_lone: bool = False


@dataclass(frozen=True)
class Replay:
    settings: Settings
    draws: tuple[ReplayedDraw, ...]  # of every answer, end to end
    lone_draws: bool  # builds after b9222 use a random number even on a single candidate

    @cached_property
    def matched(self) -> int:
        return self.count("match")

    def count(self, result: DrawResult) -> int:
        return sum(draw.result == result for draw in self.draws)

    @cached_property
    def first_miss(self) -> int | None:
        """Its place in `draws`."""
        return next((place for place, draw in enumerate(self.draws) if draw.result == "miss"), None)

    @property
    def rank(self) -> tuple[bool, int]:
        """Greater for the better fit."""
        before = self.draws[: self.first_miss]
        return self.first_miss is None, sum(draw.result == "match" for draw in before)

    def log_luck(self, start: int = 0) -> float:
        """ln of the chance that unrelated random numbers would have matched the same tokens."""
        stretches = (draw.stretch for draw in self.draws[start:] if draw.result == "match")
        return sum(math.log(min(max(high - low, EDGE), 1)) for low, high in filter(None, stretches))


class Follower:
    """The recordings must have seeds and no obstacle."""

    def __init__(self, recordings: Sequence[Recording], progress: Progress = silent) -> None:
        self.recordings, self.progress = recordings, progress
        self._answers = [_FollowedAnswer(recording) for recording in recordings]

    def replay(self, settings: Settings) -> Replay:
        """To the end, under whichever rule for a lone candidate and whichever rounding fits best."""
        best = self.until_miss(settings)
        for nudged in _nudged(settings):
            if best.first_miss is not None and (other := self.until_miss(nudged)).first_miss is None:
                best = other
        if best.first_miss is not None:
            best = self._run(settings, best.lone_draws, to_end=True)
        return replace(best, settings=settings)

    def until_miss(self, settings: Settings) -> Replay:
        first = self._run(settings, lone_draws=False)
        is_settled = first.first_miss is None and not first.count("gap")
        # Mirostat and adaptive-p make their own draws, in the same way in every build.
        if is_settled or settings.carries_state or not any(draw.is_lone for draw in first.draws):
            return first
        return max(first, self._run(settings, lone_draws=True), key=lambda each: each.rank)

    def _run(self, settings: Settings, lone_draws: bool, to_end: bool = False) -> Replay:
        draws = []
        for answer in self._answers:
            for draw in answer.draws(settings, lone_draws):
                if not draw.at % 32:
                    self.progress("Replaying")
                draws.append(draw)
                if draw.result == "miss" and not to_end:
                    return Replay(settings, tuple(draws), lone_draws)
        return Replay(settings, tuple(draws), lone_draws)


def _nudged(settings: Settings) -> Iterator[Settings]:
    for step in settings.active:
        if step.sampler.cuts and not step.sampler.range.whole:
            for factor in (1 - ROUNDING, 1 + ROUNDING):
                yield settings.with_step(replace(step, value=step.value * factor))


class _FollowedAnswer:
    def __init__(self, recording: Recording) -> None:
        assert recording.seed is not None
        self.recording = recording
        self.sites = [Site(position, recording.vocabulary) for position in recording.positions]
        skipped = sum(filter(None, recording.gaps.values()))
        self.numbers, self.xtc_numbers = random_numbers(recording.seed, len(self.sites) + skipped)
        self.seen = [*(recording.prompt_ids or ()), *map(_taken_id, recording.positions)]

    def draws(self, settings: Settings, lone_draws: bool) -> Iterator[ReplayedDraw]:
        """It always goes on from the token that was taken, so one miss does not cause the next."""
        used = tossed = 0
        state: State = ()
        lost: DrawResult | None = None  # why it is no longer known which random number comes next
        is_past_gap = False
        for at, site in enumerate(self.sites):
            if at in self.recording.gaps:
                # Nearly always each missing token used one number. If not, the next entries will not match.
                skipped, is_past_gap = self.recording.gaps[at], True
                used, tossed = used + (skipped or 0), tossed + (skipped or 0)
                if skipped is None:
                    lost = lost or "gap"
            if lost or not site.position.alternatives:
                lost = lost or "short list"
                yield ReplayedDraw(at, lost)
                continue
            history = self._history(at, settings, state)
            number, xtc_number = float(self.numbers[used]), float(self.xtc_numbers[tossed])
            line, is_known, keeps_step = site.find(settings.active, history, xtc_number)
            uses_number = lone_draws or not line.is_lone
            if uses_number:
                used += 1
            if line.tosses_coin:
                tossed += 1
            if not is_known:
                lost = None if keeps_step and not settings.carries_state else "short list"
                yield ReplayedDraw(at, "short list", is_lone=line.is_lone)
                continue
            if line.is_undefined:
                lost = "undefined"
                yield ReplayedDraw(at, lost)
                continue
            draw = _judged(at, site.position, line, number)
            if draw.result == "miss" and is_past_gap:
                lost = "gap"
                yield ReplayedDraw(at, lost)
                continue
            yield replace(
                draw,
                number=number if uses_number else None,
                xtc_number=xtc_number if line.tosses_coin else None,
            )
            if settings.carries_state and (index := _taken_index(site.position)) is not None:
                state = line.theory.after(index).state

    def _history(self, at: int, settings: Settings, state: State) -> History:
        """Matched by id, since several tokens can share a text."""
        site = self.sites[at]
        if not settings.reads_history:
            return History(tokens=site.position.tokens, state=state)
        prompt_length = len(self.seen) - len(self.sites)
        seen = self.seen[: prompt_length + at]
        unlisted = [token for token in dict.fromkeys(seen) if token not in site.index_of]
        places = {token: -1 - place for place, token in enumerate(unlisted)}
        indices = tuple(site.index_of.get(token, places.get(token, 0)) for token in seen)
        texts = tuple(self.recording.texts.get(token, "") for token in unlisted)
        return History(indices, prompt_length, site.position.tokens, unlisted=texts, state=state)


def _taken_id(position: Position) -> int:
    assert position.chosen is not None
    assert position.chosen.token_id is not None
    return position.chosen.token_id


def _taken_index(position: Position) -> int | None:
    return position.chosen.index if position.chosen else None


def _judged(at: int, position: Position, line: DrawLine, number: float) -> ReplayedDraw:
    taken, drawn = _taken_index(position), line.landed(number)
    stretch = None if taken is None else line.stretch(taken)
    is_match = stretch is not None and stretch[0] - EDGE <= number <= stretch[1] + EDGE
    assert position.chosen is not None
    logprob = position.chosen.logprob if taken is None else position.logits[taken]
    if not is_match and logprob == position.logits[drawn]:  # the server's sort leaves ties in any order
        is_match, stretch = True, line.stretch(drawn)
    if is_match:
        return ReplayedDraw(at, "match", drawn=taken, stretch=stretch, is_lone=line.is_lone)
    cut_by = None if stretch or taken is None else line.theory.cut_by(np.array([taken]))[0]
    return ReplayedDraw(at, "miss", drawn=drawn, stretch=stretch, cut_by=cut_by, is_lone=line.is_lone)
