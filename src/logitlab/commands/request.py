"""What a command is asked for. Flags and a function's keywords both fill these, so they mean the same."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

from logitlab.core.draws import DEFAULT_SEED, check_seed
from logitlab.core.progress import Progress, silent
from logitlab.engines import engine_named
from logitlab.errors import LogitlabError
from logitlab.experiment import edits
from logitlab.experiment.opening import (
    DEFAULT_SOURCE,
    Content,
    needing_logits,
    open_counts,
    opened,
    origin_of,
    read_named,
)
from logitlab.experiment.state import Experiment
from logitlab.models.base import Model
from logitlab.models.connect import OLLAMA, ModelSpec, open_model
from logitlab.models.generate import start_text
from logitlab.readers.options import ReadOptions
from logitlab.readers.settings.file import SettingsFile, SettingsNotLogits, open_settings
from logitlab.sampling.catalog import sampler_named
from logitlab.sampling.rules import Rules
from logitlab.sampling.settings import Settings
from logitlab.sampling.steps import Step, as_step, as_steps, parse_value
from logitlab.text.conversation import Conversation, Prompt
from logitlab.text.source import Source

if TYPE_CHECKING:
    from logitlab.readers.messages import Messages

RequestedModel = ModelSpec | Model
NAME_A_MODEL = "Give --model toy, smol, FILE.gguf, ollama:NAME or a Hugging Face name; or --url"


def check_server_options(*specs: ModelSpec) -> None:
    """An extra body or a proxy that no model would use is refused."""
    for spec in specs:
        name = spec.model or ""
        if spec.url or name.startswith(OLLAMA) or os.path.isfile(os.path.expanduser(name)):
            return
    if any(spec.extra_body is not None or spec.proxy is not None for spec in specs):
        raise LogitlabError("--extra-body and --proxy go only with a server", hint="Add --url")


def requested_prompts(
    given: Sequence[Prompt], system: str | None, messages: "Messages | None", chat: bool | None
) -> list[Prompt]:
    """The prompts, or else the messages, each after the system prompt."""
    if messages and given:
        raise LogitlabError("give a prompt or messages, not both", hint="Add the prompt as the last message")
    prompts = [with_system(each, system) for each in ([messages.conversation] if messages else given)]
    if system is not None and not prompts:
        raise LogitlabError("a system prompt needs a prompt to follow it", hint="Add --prompt")
    if chat is False and any(isinstance(each, Conversation) for each in prompts):
        raise LogitlabError("a system prompt or messages need the chat template", hint="Leave chat on")
    return prompts


def with_system(prompt: Prompt, system: str | None) -> Prompt:
    if system is None:
        return prompt
    if isinstance(prompt, str):
        return Conversation.of(prompt, system)
    if prompt.messages[0]["role"] in ("system", "developer"):
        raise LogitlabError("the conversation has a system prompt of its own", hint="Give only one")
    return replace(prompt, messages=({"role": "system", "content": system}, *prompt.messages))


@contextmanager
def using_model(model: RequestedModel, progress: Progress = silent) -> Iterator[Model]:
    """A model that is only named is opened for this block. One that is already open stays open."""
    if isinstance(model, ModelSpec):
        with closing(open_model(model, progress)) as loaded:
            yield loaded
    else:
        yield model


class ResolvedSettings(NamedTuple):
    settings: Settings
    seed: int | None  # None if neither the user nor the file gave one
    notes: tuple[str, ...]

    def seed_or(self, default: int = DEFAULT_SEED) -> int:
        return default if self.seed is None else self.seed


class RequestedSettings(NamedTuple):
    """Settings as they were given. A bias names tokens, so they are resolved only once those are known."""

    file: str | SettingsFile | None = None
    pick: str | None = None  # chooses among the file's commands or models
    engine: str | None = None
    chain: Any = None  # as text, or a list of steps
    samplers: Mapping[str, Any] = {}  # a bias may be a list of TOKEN=AMOUNT
    seed: int | None = None
    notes: tuple[str, ...] = ()

    def with_body(self, messages: "Messages | None") -> "RequestedSettings":
        """A request's own samplers count as the file of settings, unless there is one."""
        if messages is None:
            return self
        notes = messages.notes
        if self.file and messages.settings:
            notes += (f"The file of settings takes the place of those in {messages.settings.name}",)
        return self._replace(file=self.file or messages.settings, notes=notes)

    @property
    def names_tokens(self) -> bool:
        return any(_is_named_bias(*each) for each in self.samplers.items())

    def resolve(self, tokens: Sequence[str] = (), base: Settings | None = None) -> ResolvedSettings:
        """Later wins: `base`, the file, the engine, the chain, then each sampler and the seed."""
        settings, seed, notes = base or Settings.of(), None, tuple[str, ...]()
        engine = None if self.engine is None else engine_named(self.engine)
        rules = (engine or settings.engine).rules
        if self.file:
            settings, seed, notes = open_settings(self.file, engine, self.pick)
        elif self.pick is not None:
            raise LogitlabError(
                f"there is no settings file to pick {self.pick!r} from", hint="Give the file too"
            )
        elif engine:
            settings = settings.with_engine(engine)
        if self.chain is not None:
            chain = as_steps(self.chain, rules)
            if len({step.name for step in chain}) < len(chain):
                raise LogitlabError("a sampler is in the steps twice", hint="Give each sampler once")
            settings = replace(settings, chain=chain)
        # The temperature comes first, or a dynamic one would take the place of the default temperature.
        for name in sorted(self.samplers, key=lambda name: name != "temperature"):
            settings = settings.with_step(_step(name, self.samplers[name], tokens, rules))
        seed = seed if self.seed is None else check_seed(self.seed)
        return ResolvedSettings(settings, seed, (*self.notes, *notes))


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


class Opened(NamedTuple):
    experiment: Experiment
    notes: tuple[str, ...]  # on how the settings and the counts were read
    content: Content | None  # what the source held; None where the default example stands in


class Request(NamedTuple):
    """A source and settings. Whatever is None stays as the source has it."""

    source: str | Content | None = None  # an example's name, a path, - for stdin, or what is already read
    settings: RequestedSettings = RequestedSettings()
    options: ReadOptions = ReadOptions()
    position: int | None = None
    history: Sequence[str] | None = None
    draws: int | None = None
    rng: str | None = None
    counts: str | None = None  # a file of counts that were measured elsewhere
    sweep: str | None = None  # as `edits.set_sweep` takes it
    model: RequestedModel | None = None  # with a prompt, in place of the source
    prompt: Prompt | None = None

    def read(
        self, progress: Progress = silent, replay: bool = False
    ) -> tuple[Content | None, RequestedSettings]:
        """What the source holds, and the settings. A source that holds settings counts as their file."""
        if self.model or self.prompt is not None:
            return self._next_token(progress), self.settings
        if not isinstance(self.source, str):
            return self.source, self.settings
        try:
            return read_named(self.source, self.options, progress, replay), self.settings
        except SettingsNotLogits as found:
            if self.settings.file:
                raise LogitlabError(
                    "it holds settings, and so does --settings", where=found.where, hint="Give one"
                ) from None
            return None, self.settings._replace(file=found.file)

    def _next_token(self, progress: Progress) -> Source:
        if self.source is not None or self.options != ReadOptions():
            raise LogitlabError(
                "a prompt goes without a SOURCE or options for reading one", hint=NAME_A_MODEL
            )
        if self.model is None:
            raise LogitlabError("a prompt needs a model", hint=NAME_A_MODEL)
        if self.prompt is None:
            raise LogitlabError("a model needs a prompt", hint="Add --prompt TEXT or --messages FILE")
        with using_model(self.model, progress) as model:
            return start_text(model, self.prompt, progress)

    def open(
        self, progress: Progress = silent, defaults: Experiment | None = None, replay: bool = False
    ) -> Opened:
        """What is asked for wins over a saved experiment, and over `defaults` for any other source.

        `replay` is for the app, where a reply brings the settings that drew it, and a study opens too.
        """
        content, settings = self.read(progress, replay)
        if content is None:
            # With no source at all, this refuses any options for reading one.
            example = read_named(DEFAULT_SOURCE, ReadOptions() if self.source else self.options)
            experiment = opened(example, defaults, (DEFAULT_SOURCE,))
        else:
            origin = origin_of(self.source, self.options) if isinstance(self.source, str) else None
            experiment = opened(content if replay else needing_logits(content), defaults, origin)
        return Opened(*self._replace(settings=settings).apply(experiment), content)

    def apply(self, experiment: Experiment) -> tuple[Experiment, tuple[str, ...]]:
        """Everything but the source, laid over an experiment. Notes come with it."""
        if self.position is not None:
            experiment = edits.go_to(experiment, self.position)
        resolved = self.settings.resolve(experiment.table.tokens, experiment.settings)
        experiment = replace(
            edits.set_settings(experiment, resolved.settings),
            seed=resolved.seed_or(experiment.seed),
            rng=experiment.rng if self.rng is None else self.rng,
        )
        if self.history is not None:
            experiment = edits.set_history(experiment, self.history)
        experiment = edits.set_draws(experiment, experiment.draws if self.draws is None else self.draws)
        if self.sweep:
            experiment = edits.set_sweep(experiment, self.sweep)
        if not self.counts:
            return experiment, resolved.notes
        experiment, notes = open_counts(experiment, self.counts, self.options.encoding)
        return experiment, (*resolved.notes, *notes)
