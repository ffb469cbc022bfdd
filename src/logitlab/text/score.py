"""The chain rule: a text's probability is the product of its tokens' conditional probabilities."""

import math
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from logitlab.core.history import History, State
from logitlab.core.information import perplexity
from logitlab.core.progress import Progress, silent
from logitlab.display.numbers import percent
from logitlab.sampling.settings import Settings
from logitlab.sampling.steps import Step
from logitlab.text.caveats import state_warnings
from logitlab.text.loops import Loop, find_loops, turn_chances
from logitlab.text.rankings import ranking
from logitlab.text.source import Chosen, Position, Source, text_pieces
from logitlab.text.stream import numbered_texts
from logitlab.text.walk import Edited, Outcome, outcomes, shares_tokens

TWIN_LEAD = 10  # how many times as likely a first token must be with a space before it, to be pointed out
LIKELIEST = Settings((Step("top_k", 20),))  # such a twin is looked for among the tokens that this keeps
UNREPORTED = -9999.0  # what an API writes for a sampled token whose logprob it withholds


@dataclass(frozen=True)
class TokenScore:
    """Logs are natural. A logprob is None where it cannot be known, and the running sums skip it."""

    position: int
    token: str  # as in the source
    text: str  # what it adds to the text; empty for the first bytes of a split character
    raw_logprob: float | None
    logprob: float | None  # under the samplers; -inf when one of them cut it
    cut_by: str | None
    raw_running: float  # from the start of its own text
    running: float
    starts_text: bool
    state: State = ()  # what the samplers carried into this position
    left_out: Step | None = None  # a step that needs true logits, and without which `logprob` was found


@dataclass(frozen=True)
class ScoredLoop:
    loop: Loop  # in the source's positions
    text: str  # of one turn
    chances: tuple[float | None, ...]  # of each whole turn, under the samplers
    raw_chances: tuple[float | None, ...]
    ends_text: bool


@dataclass(frozen=True)
class Total:
    logprob_nats: float | None  # over the tokens whose logprob is known; None if there is none
    known: int

    @classmethod
    def of(cls, logprobs: Iterable[float | None]) -> "Total":
        known = [logprob for logprob in logprobs if logprob is not None]
        return cls(sum(known) if known else None, len(known))

    @property
    def perplexity(self) -> float | None:
        return None if self.logprob_nats is None else perplexity(-self.logprob_nats / self.known)


@dataclass(frozen=True)
class Score:
    name: str
    tokens: tuple[TokenScore, ...]
    raw: Total
    current: Total
    settings: Settings
    notes: tuple[str, ...] = ()
    edited: bool = False
    loops: tuple[ScoredLoop, ...] = ()

    def loop_at(self, at: int) -> ScoredLoop | None:
        started = bisect_right(self.loops, at, key=lambda each: each.loop.start)
        return self.loops[started - 1] if started and self.loops[started - 1].loop.turn_at(at) else None

    @property
    def is_raw(self) -> bool:
        """Whether `current` is only `raw` again."""
        return self.settings.is_raw and not self.edited

    @property
    def texts(self) -> int:
        return sum(token.starts_text for token in self.tokens)


def score(
    source: Source, settings: Settings, progress: Progress = silent, edited: Edited | None = None
) -> Score:
    """Every position that has a chosen token, under the raw model and under the samplers."""
    notes, edited = [], edited or {}
    if not shares_tokens(source):
        if settings.names_tokens:
            notes.append("The bias is left out: an index means another token at each of these positions")
        settings = settings.for_other_tokens()
    tokens: list[TokenScore] = []
    loops: list[ScoredLoop] = []
    for text in texts(source):
        scored = []
        for token in _score_text(source, text, settings, edited):
            progress("Scoring the text", token.position / len(source.positions))
            scored.append(token)
        tokens += scored
        loops += _loops(source, scored)
    raw_total = Total.of(token.raw_logprob for token in tokens)
    current = Total.of(token.logprob for token in tokens)
    notes.extend(_caveats(source, tokens, settings))
    return Score(
        source.name, tuple(tokens), raw_total, current, settings, tuple(notes), bool(edited), tuple(loops)
    )


def _score_text(
    source: Source, text: Mapping[int, Chosen], settings: Settings, edited: Edited
) -> Iterator[TokenScore]:
    start = min(text)
    changed = {at - start: logits for at, logits in edited.items()}
    walked = outcomes([source.positions[at] for at in text], settings, changed)
    raw_running = running = 0.0
    for (at, chosen), piece in zip(text.items(), text_pieces(list(text.values())), strict=True):
        position = source.positions[at]
        raw = _raw_logprob(position)
        outcome = Outcome() if settings.is_raw and not edited else next(walked)
        logprob = raw if settings.is_raw and at not in edited else outcome.logprob
        raw_running, running = raw_running + (raw or 0.0), running + (logprob or 0.0)
        yield TokenScore(
            at, chosen.token, piece, raw, logprob, outcome.cut_by, raw_running, running, at == start,
            outcome.state, outcome.left_out,
        )  # fmt: skip


def _loops(source: Source, text: Sequence[TokenScore]) -> Iterator[ScoredLoop]:
    last = source.positions[text[-1].position]
    words = text[:-1] if last.chosen and last.chosen.index in last.stops else text
    chosen = (source.positions[token.position].chosen for token in words)
    for loop in find_loops([(each.token, each.piece) for each in chosen if each]):
        yield ScoredLoop(
            loop.shifted(text[0].position),
            "".join(text[at].text for at in loop.turn(1)),
            turn_chances(loop, lambda at: text[at].logprob),
            turn_chances(loop, lambda at: text[at].raw_logprob),
            ends_text=loop.end == len(words),
        )


def by_certainty(source: Source) -> list[int]:
    """Positions, the least likely chosen token first; with none chosen, the highest entropy first."""
    chosen = [at for at, position in enumerate(source.positions) if position.chosen]
    if not chosen:
        entropies = [ranking(each).entropy_nats if each.alternatives else 0.0 for each in source.positions]
        return sorted(range(len(entropies)), key=lambda at: -entropies[at])

    def likelihood(at: int) -> float:
        logprob = _raw_logprob(position := source.positions[at])
        # A logprob is withheld when the token ranks below every listed one. Other gaps say nothing.
        unlisted = position.alternatives and position.chosen and position.chosen.index is None
        return logprob if logprob is not None else -math.inf if unlisted else math.inf

    return sorted(chosen, key=likelihood)


def texts(source: Source) -> Iterator[dict[int, Chosen]]:
    """For each text of a source, its tokens by position."""
    for _, places in groupby(numbered_texts(source.positions), lambda place: place.text):
        if text := {place.at: place.position.chosen for place in places if place.position.chosen}:
            yield text


def _raw_logprob(position: Position) -> float | None:
    """The chosen token's, over the whole vocabulary."""
    chosen = position.chosen or Chosen("")
    logprob = chosen.logprob
    if position.alternatives and chosen.index is not None:
        if not position.is_slice:
            return ranking(position).raw_logprob(chosen.index)
        if logprob is None and position.values != "logits":
            logprob = float(position.logits[chosen.index])
    return logprob if logprob is not None and logprob > UNREPORTED else None


def _caveats(source: Source, tokens: Sequence[TokenScore], settings: Settings) -> Iterator[str]:
    positions = [source.positions[token.position] for token in tokens]
    if tokens:
        yield from _spaced_twin(positions[0], "".join(token.text for token in tokens))
    if source.processed and tokens:
        yield "Here raw means as recorded: the model's own probabilities are not in the file"
    if missing := sum(token.raw_logprob is None for token in tokens):
        yield (
            f"No logprob is reported for {missing:,} of the {len(tokens):,} tokens. "
            "The totals leave them out, so the text is less likely than they say"
        )
    if settings.is_raw:
        return
    yield from state_warnings(settings)
    if step := next((token.left_out for token in tokens if token.left_out), None):
        yield f"The {step.sampler.label} penalty is not run on logprobs: it needs true logits"
    if any(not position.alternatives for position in positions):
        yield "Samplers cannot be applied where a reply lists only the sampled token. Ask for top_logprobs"
    listing = [token for token, position in zip(tokens, positions, strict=True) if position.alternatives]
    if any(position.is_slice and position.alternatives for position in positions):
        yield "Only the top tokens are listed, so probabilities under the samplers are conditional on them"
    if unlisted := sum(token.logprob is None for token in listing):
        yield f"The samplers' totals leave out the tokens that are not in their own top list: {unlisted:,}"


def _spaced_twin(position: Position, text: str) -> Iterator[str]:
    """A label is often typed without the space that a model puts before it, and then scores far too low."""
    own, first = _raw_logprob(position), position.chosen.token if position.chosen else ""
    if own is None or not first or first[0].isspace() or not position.alternatives:
        return
    for index in ranking(position).run(LIKELIEST, History()).indices.tolist():
        token = position.tokens[index]
        if token.startswith(f" {first}") and f" {text}".startswith(token):
            theirs = _raw_logprob(replace(position, chosen=position.choose(index)))
            if theirs is not None and theirs - own >= math.log(TWIN_LEAD):
                yield (
                    f"The first token, {first!r}, has {percent(math.exp(own))}, and {token!r} has "
                    f"{percent(math.exp(theirs))}. The text may lack its leading space"
                )
            return
