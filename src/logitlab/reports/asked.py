"""What a command is asked for. Flags and a function's arguments both come here, so they mean the same."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from logitlab.core.draws import DEFAULT_SEED, check_seed
from logitlab.engines import engine_named
from logitlab.errors import LogitlabError
from logitlab.experiment import edits
from logitlab.experiment.state import Experiment
from logitlab.readers.settings.file import open_settings
from logitlab.sampling.catalog import sampler_named
from logitlab.sampling.rules import Rules
from logitlab.sampling.settings import Settings
from logitlab.sampling.steps import Step, as_step, as_steps, parse_value


class Given(NamedTuple):
    settings: Settings
    seed: int | None  # the file's
    notes: tuple[str, ...]


@dataclass(frozen=True)
class Asked:
    """Settings as they were given. A bias names tokens, so they are read only once those are known."""

    file: str | None = None
    pick: str | None = None  # chooses among the file's commands or models
    engine: str | None = None
    chain: Any = None  # as text, or a list of steps
    samplers: Mapping[str, Any] = field(default_factory=dict)  # a bias may be a list of TOKEN=AMOUNT
    seed: int | None = None

    @property
    def names_tokens(self) -> bool:
        return any(_is_named_bias(*each) for each in self.samplers.items())

    def read(self, tokens: Sequence[str] = (), base: Settings | None = None) -> Given:
        """Later wins: `base`, the file, the engine, the chain, then each sampler and the seed."""
        engine = None if self.engine is None else engine_named(self.engine)
        rules = (engine or (base or Settings.of()).engine).rules
        chain = None if self.chain is None else as_steps(self.chain, rules)
        if chain and len({step.name for step in chain}) < len(chain):
            raise LogitlabError("a sampler is in the steps twice", hint="Give each sampler once")
        # The temperature comes first, or a dynamic one would take the place of the default temperature.
        names = sorted(self.samplers, key=lambda name: name != "temperature")
        steps = [_step(name, self.samplers[name], tokens, rules) for name in names]
        settings, seed, notes = base or Settings.of(), None, tuple[str, ...]()
        if self.file:
            settings, seed, notes = open_settings(self.file, engine, self.pick)
        elif self.pick is not None:
            raise LogitlabError(
                f"there is no settings file to pick {self.pick!r} from", hint="Give the file too"
            )
        elif engine:
            settings = settings.with_engine(engine)
        if chain is not None:
            settings = replace(settings, chain=chain)
        for step in steps:
            settings = settings.with_step(step)
        return Given(settings, seed if self.seed is None else check_seed(self.seed), notes)

    def read_over(self, experiment: Experiment | None) -> Given:
        return self.read(experiment.table.tokens, experiment.settings) if experiment else self.read()

    def applied_to(
        self,
        experiment: Experiment,
        position: int | None,
        history: Sequence[str] | None,
        draws: int | None,
        rng: str | None,
    ) -> tuple[Experiment, tuple[str, ...]]:
        """Whatever is None stays as the experiment has it. Notes on the settings come with it."""
        if position is not None:
            experiment = edits.go_to(experiment, position)
        given = self.read_over(experiment)
        experiment = replace(
            edits.set_settings(experiment, given.settings),
            seed=seed_of(given, experiment.seed),
            rng=experiment.rng if rng is None else rng,
        )
        if history is not None:
            experiment = edits.set_history(experiment, history)
        return edits.set_draws(experiment, experiment.draws if draws is None else draws), given.notes


def seed_of(given: Given, default: int = DEFAULT_SEED) -> int:
    return default if given.seed is None else given.seed


def _is_named_bias(name: str, value: Any) -> bool:
    is_texts = isinstance(value, list) and all(isinstance(pair, str) for pair in value)
    return sampler_named(name).names_tokens and is_texts


def _step(name: str, value: Any, tokens: Sequence[str], rules: Rules) -> Step:
    if _is_named_bias(name, value):
        if tokens:
            return edits.bias_step(tokens, value)
        # With no vocabulary, a token can only be named by its number.
        value = "/".join(pair.lstrip("#") for pair in value) if value else "off"
    return parse_value(name, value) if isinstance(value, str) else as_step((name, value), rules)
