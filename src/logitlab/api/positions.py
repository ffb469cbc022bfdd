"""Probabilities, draws and logits as plain arrays."""

from collections.abc import Callable, Iterable
from numbers import Integral
from os import PathLike
from typing import Any, get_args

import numpy as np
from numpy.typing import NDArray

from logitlab.api.inputs import (
    Logits,
    Steps,
    array_from,
    path_from,
    switch_or_none,
    text_from,
    texts_from,
    whole_number,
)
from logitlab.core.arrays import as_indices
from logitlab.core.candidates import check_logits
from logitlab.core.draws import DEFAULT_DRAWS, DEFAULT_SEED, check_draws, check_seed, draw
from logitlab.core.history import History
from logitlab.engines import engine_named
from logitlab.errors import LogitlabError
from logitlab.sampling.steps import as_steps
from logitlab.sampling.theory import Theory
from logitlab.text.caveats import refuse_left_out
from logitlab.text.rankings import Ranking
from logitlab.text.source import Values

Earlier = Iterable[tuple[Any, int]]


def probabilities(
    logits: Any,
    steps: Steps = (),
    engine: str | None = None,
    history: Iterable[int] | None = None,
    *,
    tokens: Iterable[object] | None = None,
    earlier: Earlier | None = None,
    prompt: Iterable[int] | None = None,
) -> NDArray[np.float64]:
    """Each token's probability after exactly these steps. `engine` picks only the tie and boundary rules."""
    return _each_position(Theory.dense, logits, steps, engine, history, tokens, earlier, prompt)


def sample(
    logits: Any,
    draws: int = DEFAULT_DRAWS,
    *,
    steps: Steps = (),
    engine: str | None = None,
    history: Iterable[int] | None = None,
    seed: int = DEFAULT_SEED,
    rng: str = "numpy",
    tokens: Iterable[object] | None = None,
    earlier: Earlier | None = None,
    prompt: Iterable[int] | None = None,
) -> NDArray[np.int64]:
    """How often each token comes up in `draws` draws: the same counts as the app and `logitlab show`."""
    draws, seed = check_draws(draws, text_from(rng, "rng")), check_seed(seed)

    def counts(theory: Theory) -> NDArray[np.int64]:
        return draw(theory, draws, seed, rng).dense()

    return _each_position(counts, logits, steps, engine, history, tokens, earlier, prompt)


def logits_processor(
    steps: Steps, engine: str | None = None, tokenizer: Any = None
) -> Callable[[Any, Any], Any]:
    """Exactly these steps, for transformers' `generate`. DRY needs the tokenizer to see its breakers."""
    from logitlab.models.processor import ChainProcessor

    rules = engine_named(engine).rules
    return ChainProcessor(as_steps(steps, rules), rules, tokenizer)


def load(
    source: str | PathLike[str],
    *,
    position: int | None = None,
    values: Values | None = None,
    vocab: str | PathLike[str] | None = None,
    encoding: str | None = None,
    choice: int = 0,
    total_row: bool | None = None,
) -> Logits:
    """Read an example's name or a file. A saved experiment gives its logits as they were edited."""
    from logitlab.experiment.edits import go_to
    from logitlab.experiment.opening import open_experiment
    from logitlab.readers.options import ReadOptions

    if values is not None and text_from(values, "values") not in get_args(Values):
        raise LogitlabError(f"values must be one of {', '.join(get_args(Values))}, not {values!r}")
    if not isinstance(position, int | Integral | None):
        raise LogitlabError(f"the position must be a whole number, not {position!r}")
    options = ReadOptions(
        values,
        None if vocab is None else path_from(vocab, "vocab"),
        None if encoding is None else text_from(encoding, "the encoding"),
        choice=whole_number(choice, "the choice"),
        total_row=switch_or_none(total_row, "total_row"),
    )
    experiment = open_experiment(path_from(source, "the source"), options)
    table = (experiment if position is None else go_to(experiment, position)).table
    logits, found = table.logits_in_play(), experiment.source
    loaded = Logits(tuple(table.tokens), logits, len(found.positions), table.position.covered, found.notes)
    object.__setattr__(loaded, "_values", table.position.values)
    return loaded


def _each_position(
    figures: Callable[[Theory], NDArray[Any]],
    logits: Any, steps: Any, engine: Any, history: Any, tokens: Any, earlier: Any, prompt: Any,
) -> NDArray[Any]:  # fmt: skip
    """The figures of each row of the logits, in the same shape. A single row comes back flat."""
    array, rules = array_from(logits), engine_named(engine).rules
    if not array.size or not array.ndim:
        check_logits(array.ravel() if array.ndim else array)
    chain, size = as_steps(steps, rules), array.shape[-1]
    texts = texts_from(logits, tokens, size)
    for step in () if texts else chain:
        step.check_without_texts("tokens")

    def run(row: NDArray[np.float64], before: History, where: str) -> Theory:
        try:
            check_logits(row)
            theory = Ranking(row).run_steps(chain, rules, before)
            refuse_left_out(theory.left_out)
            return theory
        except LogitlabError as error:
            raise error.at(where) from None

    rows, picks = _earlier(earlier, size)
    seen, opening = (
        picks if history is None else as_indices(history, "the history"),
        as_indices(prompt, "the prompt"),
    )
    if picks and seen[-len(picks) :] != picks:
        raise LogitlabError("the history must end with the tokens picked in earlier", hint="Or leave it out")
    has_logits = not isinstance(logits, Logits) or logits._values == "logits"
    before = History((*opening, *seen[: len(seen) - len(picks)]), len(opening), texts, has_logits=has_logits)
    for at, (row, pick) in enumerate(zip(rows, picks, strict=True)):
        before = run(row, before, f"earlier[{at}]").after(pick)
    if array.size == size:
        return figures(run(array.ravel(), before, ""))
    each = [figures(run(row, before, f"row {at}")) for at, row in enumerate(array.reshape(-1, size))]
    return np.reshape(each, array.shape)


def _earlier(earlier: Any, size: int) -> tuple[list[NDArray[np.float64]], tuple[int, ...]]:
    """The logits at each earlier position of the answer, and the token picked there."""
    try:
        pairs = [(logits, pick) for logits, pick in (() if earlier is None else earlier)]
    except (TypeError, ValueError):
        raise LogitlabError("earlier must be a list of pairs: logits, and the index picked there") from None
    rows = [array_from(logits).ravel() for logits, _ in pairs]
    picks = as_indices([pick for _, pick in pairs], "the picks in earlier")
    if any(len(row) != size for row in rows) or max(picks, default=0) >= size:
        raise LogitlabError(f"each position in earlier must have {size:,} logits, and a pick among them")
    return rows, picks
