"""Seeded draws. The counts after n draws are those of the first n of one endless sequence."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from logitlab.core.candidates import Floats, Ints
from logitlab.core.distribution import Distribution
from logitlab.core.ranges import Range
from logitlab.errors import LogitlabError

RNGS = ("numpy", "python")
DRAWS = Range(0, 10**12, whole=True)
MAX_PYTHON_DRAWS = 10**8  # that generator has no shortcut: every draw is made
STREAM = 10**6  # draws made one by one; blocks of draws follow
FEW_DRAWS = 10**4
SHUFFLED = 2**17  # a block is halved until it is small enough to shuffle
DEFAULT_DRAWS = 500
DEFAULT_SEED = 42


def check_seed(seed: object) -> int:
    try:
        number = int(str(seed))
    except ValueError:
        number = None
    if number is None or abs(number) >= 2**128:
        raise LogitlabError(f"the seed must be a whole number of at most 38 digits, not {str(seed)[:50]!r}")
    return number


def check_draws(draws: object, rng: str = "numpy") -> int:
    if rng not in RNGS:
        raise LogitlabError(f"there is no generator called {rng!r}", hint="Choose numpy or python")
    number = int(DRAWS.check(draws, "the number of draws"))
    if rng == "python" and number > MAX_PYTHON_DRAWS:
        raise LogitlabError(f"--rng python makes at most {MAX_PYTHON_DRAWS:,} draws", hint="Use --rng numpy")
    return number


def generator(seed: int, *stream: int) -> np.random.Generator:
    """Independent streams of one seed, told apart by `stream`."""
    entropy = seed if seed >= 0 else 2**128 - seed
    return np.random.default_rng(np.random.SeedSequence(entropy, spawn_key=stream))


def python_stream(seed: int) -> np.random.RandomState:
    """The numbers that `random.random` gives after `random.seed(seed)`."""
    words = range(0, max(abs(seed).bit_length(), 1), 32)
    return np.random.RandomState([abs(seed) >> shift & 0xFFFFFFFF for shift in words])


class Counts:
    """Every token's count, in the source's order. Most are 0, and a new theory looks only at the others."""

    def __init__(self, dense: Ints) -> None:
        self.dense = dense
        self.indices = np.flatnonzero(dense)
        self.seen = dense[self.indices]
        self.total = int(self.seen.sum())


@dataclass(frozen=True, eq=False)
class Tally:
    """Counts for a distribution: `ranked` for its survivors in their order, and those that fell outside."""

    theory: Distribution
    ranked: Ints
    draws: int
    last: tuple[int, ...] = ()  # the latest tokens drawn, oldest first
    outside: Counts | None = None  # set if they were measured elsewhere
    last_number: float | None = None  # the uniform that made the last draw, if a single one did

    @classmethod
    def of_counts(cls, theory: Distribution, outside: Counts) -> "Tally":
        """Counts that were measured elsewhere."""
        places, ranked = theory.live.find(outside.indices), np.zeros(theory.kept, np.int64)
        ranked[places[places >= 0]] = outside.seen[places >= 0]
        return cls(theory, ranked, outside.total, outside=outside)

    @cached_property
    def seen(self) -> Ints:
        """The counts that are not 0."""
        return self.outside.seen if self.outside else self.ranked[self.ranked > 0]

    @cached_property
    def impossible(self) -> int:
        """Draws of tokens that theory rules out."""
        return self.draws - int(self.ranked.sum()) if self.outside else 0

    def counts_of(self, indices: Ints) -> Ints:
        if self.outside:
            return self.outside.dense[indices]
        places = self.theory.live.find(indices)
        return np.where(places < 0, 0, self.ranked[places])

    def dense(self) -> Ints:
        """Every token's count, in the source's order."""
        return self.counts_of(np.arange(self.theory.live.order.vocabulary))


def draw(theory: Distribution, draws: int, seed: int, rng: str = "numpy", last: int = 0) -> Tally:
    """Make the first `draws` draws of a seed, and remember the `last` of them in order."""
    if rng == "python":
        return draw_python(theory, draws, python_stream(seed), last)
    streamed = min(draws, STREAM)
    running = theory.live.running
    in_order, rising = (_few_uniforms if streamed <= FEW_DRAWS else _many_uniforms)(seed, streamed)
    if streamed < len(running):
        counts = np.bincount(places_hit(running, rising), minlength=len(running))
    else:
        counts = np.diff(np.searchsorted(rising * running[-1], running), prepend=0)
    latest = places_hit(running, in_order[max(streamed - last, 0) :])
    start = STREAM
    while start < draws:
        end = min(draws, 10 * start)
        block, latest = _block(theory, seed, start, end - start, last if end == draws else 0)
        counts += block
        start *= 10
    number = float(in_order[-1]) if 0 < draws <= STREAM else None
    return Tally(theory, counts, draws, tuple(theory.indices[latest].tolist()), last_number=number)


def drawn_places(theory: Distribution, draws: int, seed: int, rng: str = "numpy") -> tuple[Ints, Ints]:
    """The places that `draw` lands on and their counts, without a pass over the tokens that it misses."""
    if rng == "python" or draws > min(FEW_DRAWS, theory.kept):
        counts = draw(theory, draws, seed, rng).ranked
        places = np.flatnonzero(counts)
        return places, counts[places]
    picks = places_hit(theory.live.running, _few_uniforms(seed, draws)[1])
    firsts = np.flatnonzero(np.diff(picks, prepend=-1))
    return picks[firsts], np.diff(firsts, append=draws)


def draw_python(theory: Distribution, draws: int, stream: np.random.RandomState, last: int = 0) -> Tally:
    """Draw as `random.choices` does, over the tokens in the source's order. It moves the stream on."""
    running = np.cumsum(theory.dense())
    counts = np.zeros(len(running), np.int64)
    latest: list[int] = []
    number = None
    for start in range(0, draws, STREAM):
        uniforms = stream.random_sample(min(STREAM, draws - start))
        picks, number = places_hit(running, uniforms), float(uniforms[-1])
        counts += np.bincount(picks, minlength=len(running))
        latest = (latest + picks[-last:].tolist())[-last:] if last else []
    return Tally(theory, counts[theory.indices], draws, tuple(latest), last_number=number)


def draw_one(theory: Distribution, uniform: float) -> int:
    """The token that a number in [0, 1) lands on."""
    return int(theory.indices[places_hit(theory.live.running, np.array([uniform]))[0]])


def places_hit(running: Floats, uniforms: Floats) -> Ints:
    """Where numbers in [0, 1) land along the running sum of the weights."""
    return np.asarray(running.searchsorted(uniforms * running[-1], side="right"))


def _uniforms(seed: int, count: int) -> tuple[Floats, Floats]:
    """Every setting reuses one seed's numbers, so counts glide as a setting turns."""
    uniforms = generator(seed).random(count)
    return uniforms, np.sort(uniforms)


_few_uniforms = lru_cache(maxsize=16)(_uniforms)  # an error curve asks for a dozen at every key
_many_uniforms = lru_cache(maxsize=1)(_uniforms)


def _block(theory: Distribution, seed: int, start: int, wanted: int, last: int) -> tuple[Ints, Ints]:
    """Counts of the first `wanted` draws from `start` to 10 * `start`, and the places of the last ones.

    The block's counts come from one multinomial. Giving each of its draws a uniform time puts them in a
    random order, and halving by time is a binomial, so a prefix is found without listing the draws.
    """
    random = generator(seed, start)
    # multinomial hands its rounding remainder to the last bin, so that is made the likeliest token.
    part = random.multinomial(9 * start, theory.probs[::-1])[::-1]
    if wanted == 9 * start and not last:
        return part, part[:0]
    counts = np.zeros_like(part)
    while part.sum() > SHUFFLED:
        early = random.binomial(part, 0.5)
        if (size := int(early.sum())) >= wanted:
            part = early
        else:
            counts, part, wanted = counts + early, part - early, wanted - size
    places = random.permutation(np.repeat(np.arange(len(part)), part))[:wanted]
    return counts + np.bincount(places, minlength=len(part)), places[max(wanted - last, 0) :]
