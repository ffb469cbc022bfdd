"""Many continuations of one text, drawn by a chain."""

from logitlab.answers.answer import Answer, Answers
from logitlab.core.candidates import Candidates
from logitlab.core.distribution import Distribution
from logitlab.core.draws import draw_one, generator
from logitlab.core.progress import Progress, silent
from logitlab.core.ranges import Range
from logitlab.errors import LogitlabError
from logitlab.models.base import Model
from logitlab.models.generate import extended, is_finished, taken_since, with_choice
from logitlab.sampling.settings import Settings
from logitlab.text.score import MAX_TEXT_TOKENS
from logitlab.text.source import Source

_ANSWER_STREAM = 2  # a branch of the seed, apart from the draws of the table and of a text


RUNS = Range(1, 1000, whole=True)


LENGTH = Range(1, MAX_TEXT_TOKENS, whole=True)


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
    waiting = [(with_choice(source, at, None), list(range(runs)), 0.0)]
    while waiting:
        report()
        path, together, logprob = waiting.pop()
        path = extended(model, path, report) if is_finished(path) else path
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
            branch, total = with_choice(path, here, index), logprob + theory.logprob(index)
            ended = index in position.stops
            drawn += len(group) * (length - depth if ended else 1)
            if ended or depth + 1 == length:
                answers.append(Answer(taken_since(branch, at), len(group), total, ended))
            else:
                waiting.append((branch, group, total))
    return Answers.of(answers, length, conditional)


def _theory(source: Source, at: int, settings: Settings) -> Distribution:
    return settings.run(Candidates.of(source.positions[at].logits), source.history(at))
