"""The public Python functions. docs/api.md is their manual."""

import operator
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from os import PathLike, fspath
from typing import Any

import numpy as np
from numpy.typing import NDArray

from logitlab.core.candidates import Candidates, History, check_logits
from logitlab.core.distribution import Distribution
from logitlab.core.draws import DEFAULT_DRAWS, DEFAULT_SEED, check_draws, check_seed, draw
from logitlab.engines import engine_named
from logitlab.errors import LogitlabError
from logitlab.sampling.chain import run_chain
from logitlab.sampling.steps import as_step
from logitlab.text.source import Position, Source, Values, index_names

StepLike = tuple[str, Any] | Sequence[Any] | Mapping[str, Any]


@dataclass(frozen=True, eq=False)
class Logits:
    """One position of a source, as `load` returns it. The other functions accept it as their `logits`."""

    tokens: tuple[str, ...]
    logits: NDArray[np.float64]
    positions: int  # how many the source has
    covered_mass: float | None  # below 1 for a top-N list; None where it cannot be known
    notes: tuple[str, ...]


def probabilities(
    logits: Any,
    steps: Iterable[StepLike] = (),
    engine: str | None = None,
    history: Iterable[int] | None = None,
) -> NDArray[np.float64]:
    """Each token's probability after exactly these steps. `engine` picks only the tie and boundary rules."""
    return _theory(logits, steps, engine, history).dense()


def sample(
    logits: Any,
    draws: int = DEFAULT_DRAWS,
    *,
    steps: Iterable[StepLike] = (),
    engine: str | None = None,
    history: Iterable[int] | None = None,
    seed: int = DEFAULT_SEED,
    rng: str = "numpy",
) -> NDArray[np.int64]:
    """How often each token comes up in `draws` draws: the same counts as the app and `logitlab show`."""
    return draw(
        _theory(logits, steps, engine, history), check_draws(draws, rng), check_seed(seed), rng
    ).dense()


def load(
    source: str | PathLike[str],
    *,
    position: int | None = None,
    values: Values | None = None,
    vocab: str | PathLike[str] | None = None,
    encoding: str | None = None,
) -> Logits:
    """Read an example's name or a file. A saved experiment gives its logits as they were edited."""
    from logitlab.experiment.edits import go_to
    from logitlab.experiment.opening import open_experiment
    from logitlab.readers.options import ReadOptions

    options = ReadOptions(values, None if vocab is None else fspath(vocab), encoding)
    experiment = open_experiment(fspath(source), options)
    table = (experiment if position is None else go_to(experiment, position)).table
    logits = table.logits()
    logits[list(table.edits.banned | table.edits.deleted)] = -np.inf
    found = experiment.source
    return Logits(tuple(table.tokens), logits, len(found.positions), table.position.covered, found.notes)


def explore(logits: Any, tokens: Iterable[object] | None = None) -> None:
    """Open the app on a list, a dict of token to logit, an array or a tensor. Rows are positions."""
    from logitlab.tui.config import load_config
    from logitlab.tui.launch import launch, make_app

    array = _array(logits)
    covered: float | None = 1.0
    if isinstance(logits, Logits):
        tokens, covered = logits.tokens if tokens is None else tokens, logits.covered_mass
    elif isinstance(logits, Mapping) and tokens is None:
        tokens = logits.keys()
    if not array.size:
        raise LogitlabError("there are no logits")
    rows = np.atleast_2d(array).reshape(-1, np.atleast_2d(array).shape[-1]).copy()
    names = index_names(rows.shape[1]) if tokens is None else tuple(map(str, tokens))
    source = Source("from Python", tuple(Position(names, row, covered=covered) for row in rows))
    config = load_config()
    launch(make_app(replace(config.defaults, source=source), config))


def _array(logits: Any) -> NDArray[np.float64]:
    if isinstance(logits, Logits):
        return logits.logits
    if hasattr(logits, "detach"):  # a torch tensor: maybe on a GPU, in bfloat16, or part of a graph
        logits = logits.detach().cpu().double().numpy()
    try:
        return np.asarray(list(logits.values()) if isinstance(logits, Mapping) else logits, np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        raise LogitlabError(f"the logits are not an array of numbers ({error})") from None


def _theory(
    logits: Any, steps: Iterable[StepLike], engine: str | None, history: Iterable[int] | None
) -> Distribution:
    array, rules = _array(logits), engine_named(engine).rules
    array = array.reshape(-1) if array.ndim > 1 and array.size == array.shape[-1] else array
    check_logits(array)
    try:
        seen = tuple(map(operator.index, () if history is None else history))
    except TypeError:
        seen = (-1,)
    if isinstance(steps, str) or not isinstance(steps or (), Iterable):
        raise LogitlabError(f"steps must be a list, not {steps!r}", hint="Give pairs, as in [('top_k', 40)]")
    if min(seen, default=0) < 0:
        raise LogitlabError("the history must be a list of token indices, from 0")
    return run_chain(
        Candidates.of(array), [as_step(step, rules) for step in steps or ()], rules, History(seen)
    )
