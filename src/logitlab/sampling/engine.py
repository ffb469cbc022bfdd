"""What an engine is. Each file in `engines` declares one."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from logitlab.core.ranges import Range
from logitlab.sampling.catalog import SAMPLERS
from logitlab.sampling.rules import Rules
from logitlab.sampling.steps import Step

Fields = dict[str, Any]  # settings under an engine's own names
Trap = Callable[[Sequence[Step]], Iterable[str]]  # from the steps that are on, to warnings about them


class Route(NamedTuple):
    """One of a server's endpoints for generating text."""

    path: str  # below the server's root
    nest: str = ""  # the key that holds the samplers' fields, if they are not at the top
    drops: tuple[str, ...] = ()  # samplers whose fields it accepts and ignores
    defaults: Mapping[str, float] = {}  # these override even a model's own
    remedy: str = ""  # how to set what it drops


class Server(NamedTuple):
    """How an engine's server is recognised, and what it offers."""

    owned_by: str = ""  # in its list of models
    fingerprint: str = ""  # a pattern for the whole `system_fingerprint` of its replies
    most_logprobs: int | None = 20  # None if it can list the whole vocabulary
    openai: Route = Route("/v1")
    native: Route | None = None
    reports_after_samplers: bool = False  # so raw logprobs must be asked for with every sampler off
    logprobs_is_switch: bool = False  # completions take `logprobs: true` and `top_logprobs`, as a chat does
    ignores_model_name: bool = False
    misnames_tokens: bool = False  # its logprobs name the first alternative, not the token drawn
    older_defaults: Mapping[str, Mapping[str, float]] = {}  # by their last version


class Parameter(NamedTuple):
    """How an engine is told a sampler's value, or one of its options."""

    name: str = ""  # the field, if it does not have the sampler's name
    off: float | None = None  # what it takes for "off", or for a window with no limit
    unit: float = 1  # what 1 in the field stands for
    accepts: Range | None = None  # where it is narrower than logitlab's range
    refuses_zero: bool = False
    least: int = 0  # a shorter window is raised to this
    default: float | None = None  # a sampler's value when only its switch is set
    switch: Mapping[str, int] = {}  # more fields, which are 0 while it is off
    write: Callable[[Step], Fields] | None = None  # for a value that is not written as it is


class Ordering(NamedTuple):
    """How an engine is told the order of its samplers."""

    key: str  # the field that holds the list
    stages: Mapping[str, str | int]  # sampler -> its entry in the list. The others cannot move.
    # Stages that the list leaves out run first, in this order. If it is empty, they do not run.
    unlisted_first: tuple[str, ...] = ()
    opt_in: tuple[str, ...] = ()  # samplers that run only if they are listed, and then last
    aliases: Mapping[str, str] = {}  # other names for stages
    takes_temperature_last: bool = False  # whether that switch overrides the list


class SettingsFormat(NamedTuple):
    """How an engine's settings are written down."""

    label: str
    write: Callable[[Fields], str]
    notes: Trap = lambda steps: ()  # what this form cannot say, though a request can
    lacks: tuple[str, ...] = ()  # fields that only a request can set


class Signs(NamedTuple):
    """What shows that a file is meant for an engine. The first three are regular expressions."""

    own_fields: str = ""  # no other engine has these
    likely_fields: str = ""  # other engines have these too
    programs: str = ""  # the commands that start it
    spellings: Mapping[str, str] = {}  # a flag or another name -> the field it sets


@dataclass(frozen=True, eq=False)
class Engine:
    name: str
    version: str
    order: tuple[str, ...]  # also the samplers that it has
    defaults: Mapping[str, float] = field(default_factory=dict)
    rules: Rules = field(default_factory=Rules)
    label: str = ""  # its name as its makers write it, if that differs
    was_run: bool = False  # False if its rules were only read from its source
    traps: Trap = lambda steps: ()
    hidden: tuple[str, ...] = ()  # samplers that it or a model's own file can turn on unasked

    # A sampler needs an entry only if it is not a plain field of its own name. An option, which is keyed
    # "sampler.option", can be set only if it has one.
    parameters: Mapping[str, Parameter] = field(default_factory=dict)
    do_sample: bool | None = None  # that field's default, or None if it has no such field. False is greedy.
    ordering: Ordering | None = None
    form: SettingsFormat | None = None  # None for a JSON request body
    signs: Signs = field(default_factory=Signs)
    server: Server | None = None

    @property
    def title(self) -> str:
        return self.label or self.name

    @property
    def evidence(self) -> str:
        return "run" if self.was_run else "source read only"

    def parameter(self, key: str) -> Parameter:
        return self.parameters.get(key) or Parameter()

    def field_name(self, key: str) -> str:
        return self.parameter(key).name or key

    def can_set(self, key: str) -> bool:
        """Whether it has this sampler, or a field for this "sampler.option"."""
        return key in self.order or key in self.parameters


NO_ENGINE = Engine("none", "", tuple(SAMPLERS))
