"""Writing a text token by token. A text is a `Source`, whose last position is open until the text ends."""

from dataclasses import replace

from logitlab.core.answers import Answer, Answers
from logitlab.core.candidates import Candidates
from logitlab.core.catalog import Range
from logitlab.core.distribution import Distribution
from logitlab.core.draws import draw_one, generator
from logitlab.core.progress import Progress, silent
from logitlab.core.sequence import MAX_TEXT_TOKENS
from logitlab.core.settings import Settings
from logitlab.core.source import Chosen, Source
from logitlab.errors import LogitlabError
from logitlab.models import toy
from logitlab.models.base import Model

RUNS = Range(1, 1000, whole=True)
LENGTH = Range(1, MAX_TEXT_TOKENS, whole=True)
_TEXT_STREAM, _ANSWER_STREAM = 1, 2  # branches of the seed, apart from the table's draws


def start_text(model: Model, prompt: str, progress: Progress = silent) -> Source:
    position = model.next_position(prompt, (), progress)
    return Source(model.name, (position,), describe(model))


def describe(model: Model) -> str:
    """A source's `reading` for a text that this model wrote or read."""
    return "a toy model: a made-up table of next words" if isinstance(model, toy.ToyModel) else "from a model"


def take(model: Model, source: Source, at: int, index: int, progress: Progress = silent) -> Source:
    """Choose a token at a position, drop what followed, and open the next position unless the text ends."""
    source = _with_choice(source, at, index)
    if index in source.positions[at].stops or at + 1 - source.text_start(at) >= MAX_TEXT_TOKENS:
        return source
    return _extended(model, source, progress)


def step_back(source: Source) -> Source:
    """Undo the last choice. At the start of a text there is none, and the source comes back as it is."""
    last = len(source.positions) - 1
    if is_finished(source):
        return _with_choice(source, last, None)
    return source if source.text_start(last) == last else _with_choice(source, last - 1, None)


def is_finished(source: Source) -> bool:
    return source.positions[-1].chosen is not None


def sample_next(theory: Distribution, seed: int, at: int) -> int:
    """A token's index. The same seed and position always give the same random number."""
    return draw_one(theory, generator(seed, _TEXT_STREAM, at).random())


def ask_many(
    model: Model,
    source: Source,
    at: int,
    settings: Settings,
    seed: int,
    runs: int = 20,
    length: int = 8,
    progress: Progress = silent,
    first: Distribution | None = None,
) -> Answers:
    """Sample continuations from a position. `first` replaces the distribution of their first token."""
    runs, length = (
        int(RUNS.check(runs, "the number of runs")),
        int(LENGTH.check(length, "an answer's length")),
    )
    uniforms = [generator(seed, _ANSWER_STREAM, run).random(length) for run in range(runs)]
    origin = source.positions[at]
    if not origin.alternatives or (first and first.live.order.vocabulary != len(origin.tokens)):
        raise LogitlabError("this position does not list the model's own tokens", hint="Start a new prompt")
    answers: list[Answer] = []
    conditional, drawn = False, 0

    def report(*_: object) -> None:
        progress(f"Asking {runs:,} times", drawn / (runs * length))

    # Runs travel together until they draw different tokens. Depth first, the model's cache stays useful and
    # only one path's logits are alive.
    waiting = [(_with_choice(source, at, None), list(range(runs)), 0.0)]
    while waiting:
        report()
        path, together, logprob = waiting.pop()
        path = _extended(model, path, report) if is_finished(path) else path
        here = len(path.positions) - 1
        position, depth = path.positions[here], here - at
        conditional |= position.is_slice
        # A bias names indices, which mean other tokens in another list.
        chain = settings if position.tokens is origin.tokens else settings.without("logit_bias")
        theory = first if first and not depth else _theory(path, here, chain)
        groups: dict[int, list[int]] = {}
        for run in together:
            groups.setdefault(draw_one(theory, uniforms[run][depth]), []).append(run)
        for index, group in groups.items():
            branch, total = _with_choice(path, here, index), logprob + theory.logprob(index)
            ended = index in position.stops
            drawn += len(group) * (length - depth if ended else 1)
            if ended or depth + 1 == length:
                answers.append(Answer(_taken(branch, at), len(group), total, ended))
            else:
                waiting.append((branch, group, total))
    return Answers.of(answers, length, conditional)


def _theory(source: Source, at: int, settings: Settings) -> Distribution:
    return settings.run(Candidates.of(source.positions[at].logits), source.history(at))


def _with_choice(source: Source, at: int, index: int | None) -> Source:
    position = source.positions[at]
    if index is not None and not 0 <= index < len(position.tokens):
        raise LogitlabError("that token is not one of the model's", hint="Take one that the model listed")
    chosen = None if index is None else position.choose(index)
    return replace(source, positions=(*source.positions[:at], replace(position, chosen=chosen)))


def _taken(source: Source, start: int) -> tuple[Chosen, ...]:
    return tuple(position.chosen for position in source.positions[start:] if position.chosen)


def _extended(model: Model, source: Source, progress: Progress) -> Source:
    start = source.text_start(len(source.positions) - 1)
    position = model.next_position(source.positions[start].prompt, _taken(source, start), progress)
    return replace(source, positions=(*source.positions, position))
