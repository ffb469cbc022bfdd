"""From a function's arguments to settings and an experiment, with the meaning that the flags have."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Integral
from os import PathLike
from typing import Any

from logitlab.api.inputs import list_from, path_from, source_from, text_from, whole_number
from logitlab.core.draws import check_seed
from logitlab.engines import engine_named
from logitlab.errors import LogitlabError
from logitlab.experiment import edits
from logitlab.experiment.given import Given, given_settings
from logitlab.experiment.opening import DEFAULT_SOURCE, open_experiment
from logitlab.experiment.state import Experiment
from logitlab.readers.options import ReadOptions
from logitlab.readers.settings.file import SettingsNotLogits
from logitlab.sampling.catalog import sampler_named
from logitlab.sampling.settings import Settings
from logitlab.sampling.steps import Step, as_step, as_steps, parse_value


def token_name(given: Any) -> str:
    """A token is its text or its index."""
    return f"#{given}" if isinstance(given, Integral) else text_from(given, "a token")


def settings_from(
    steps: Any, keywords: Mapping[str, Any], tokens: Sequence[str] = (), base: Settings | None = None
) -> Given:
    samplers = {name: value for name, value in keywords.items() if value is not None}
    file, engine_name, pick = (samplers.pop(name, None) for name in ("settings", "engine", "pick"))
    engine = None if engine_name is None else engine_named(engine_name)
    rules = (engine or (base or Settings.of()).engine).rules
    chain = None if steps is None else as_steps(steps, rules)
    if chain and len({step.name for step in chain}) < len(chain):
        raise LogitlabError("a sampler is in the steps twice", hint="Give each sampler once")

    def step(name: str, value: Any) -> Step:
        if sampler_named(name).names_tokens and isinstance(value, Mapping) and tokens:
            return edits.bias_step(
                tokens, [f"{token_name(token)}={amount}" for token, amount in value.items()]
            )
        return parse_value(name, value) if isinstance(value, str) else as_step((name, value), rules)

    # The temperature comes first, since a dynamic one takes the place of a temperature that was not given.
    own = [step(name, samplers[name]) for name in sorted(samplers, key=lambda name: name != "temperature")]
    path = None if file is None else path_from(file, "settings")
    return given_settings(base, path, engine, chain, own, None if pick is None else str(pick))


def experiment_of(source: Any, tokens: Any = None, options: ReadOptions | None = None) -> Experiment:
    if isinstance(source, str | PathLike):
        if tokens is not None:
            raise LogitlabError("tokens go with an array, and a file names its own")
        return open_experiment(path_from(source, "the source"), options or ReadOptions())
    return Experiment(source_from(source, tokens))


def settings_apart(source: Any, keywords: dict[str, Any], tokens: Any = None) -> Experiment | None:
    """None where the source is a file of settings, which then becomes the keyword `settings`."""
    try:
        return experiment_of(source, tokens)
    except SettingsNotLogits as found:
        if keywords.get("settings") is not None:
            raise LogitlabError("it holds settings, and so does settings=", where=found.where) from None
        keywords["settings"] = source
        return None


def experiment_from(
    source: Any, steps: Any, keywords: Mapping[str, Any]
) -> tuple[Experiment, tuple[str, ...]]:
    """The keywords are those of the settings, and the ones named here."""
    rest = dict(keywords)
    tokens, position, history, draws, seed, rng = (
        rest.pop(name, None) for name in ("tokens", "position", "history", "draws", "seed", "rng")
    )
    experiment = settings_apart(source, rest, tokens) or experiment_of(DEFAULT_SOURCE)
    if position is not None:
        experiment = edits.go_to(experiment, whole_number(position, "the position"))
    given = settings_from(steps, rest, experiment.table.tokens, experiment.settings)
    experiment = edits.set_settings(experiment, given.settings)
    rng = experiment.rng if rng is None else text_from(rng, "rng")
    experiment = replace(experiment, seed=seed_from(seed, given, experiment.seed), rng=rng)
    if history is not None:
        experiment = edits.set_history(experiment, list(map(token_name, list_from(history, "the history"))))
    return edits.set_draws(experiment, experiment.draws if draws is None else draws), given.notes


def seed_from(seed: Any, given: Given, default: int) -> int:
    return next(check_seed(each) for each in (seed, given.seed, default) if each is not None)


def varied(over: Any) -> list[str]:
    """`{"top_p": [0.5, 0.9]}` as `--over` takes it. Text is already in that form."""
    if isinstance(over, Mapping):
        return [f"{name}={','.join(map(str, list_from(values, name)))}" for name, values in over.items()]
    return [text_from(each, "over") for each in list_from(over, "over")]
