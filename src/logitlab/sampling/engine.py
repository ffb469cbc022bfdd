"""What an engine is. Each file in `engines` declares one."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from logitlab.core.ranges import Range
from logitlab.sampling.catalog import SAMPLERS
from logitlab.sampling.rules import Rules
from logitlab.sampling.steps import Step

Fields = dict[str, Any]  # settings under an engine's own names
Trap = Callable[[Sequence[Step]], Iterable[str]]  # from the steps that are on, to warnings about them


@dataclass(frozen=True)
class Route:
    """One of a server's endpoints for generating text."""

    path: str  # below the server's root
    nest: str = ""  # the key that holds the samplers' fields, if they are not at the top
    drops: tuple[str, ...] = ()  # samplers whose fields it accepts and ignores
    defaults: Mapping[str, float] = field(default_factory=dict)  # these override even a model's own
    logprobs_need_chat: bool = False
    remedy: str = ""  # how to set what it drops


@dataclass(frozen=True)
class Server:
    """How an engine's server is recognised, and what it offers."""

    owned_by: str = ""  # in its list of models
    fingerprint: str = ""  # a pattern for the whole `system_fingerprint` of its replies
    version_path: str = ""  # answers a GET with {"version": ...}
    most_logprobs: int | None = 20  # None if it can list the whole vocabulary
    openai: Route = Route("/v1")
    native: Route | None = None
    may_report_after_samplers: bool = False  # so raw logprobs must be asked for with every sampler off
    continues_chat: bool = False  # it takes `continue_final_message`
    logprobs_is_switch: bool = False  # completions take `logprobs: true` and `top_logprobs`, as a chat does
    ignores_model_name: bool = False
    misnames_tokens: bool = False  # its logprobs name the first alternative, not the token drawn
    no_thinking: Mapping[str, object] = field(default_factory=dict)  # the fields that switch thinking off
    older_defaults: Mapping[str, Mapping[str, float]] = field(default_factory=dict)  # by their last version


@dataclass(frozen=True)
class Ordering:
    """How an engine is told the order of its samplers."""

    key: str  # the field that holds the list
    stages: Mapping[str, str | int]  # sampler -> its entry in the list. The others cannot move.
    unlisted_run: bool = False  # whether a stage that the list leaves out still runs
    opt_in: tuple[str, ...] = ()  # samplers that run only if they are listed, and then last
    aliases: Mapping[str, str] = field(default_factory=dict)  # other names for stages
    takes_temperature_last: bool = False  # whether that switch overrides the list


@dataclass(frozen=True)
class SettingsFormat:
    """How an engine's settings are written down."""

    label: str
    write: Callable[[Fields], str]
    notes: Trap = lambda steps: ()  # what this form cannot say, though a request can
    lacks: tuple[str, ...] = ()  # fields that only a request can set


@dataclass(frozen=True, eq=False)
class Engine:
    name: str
    version: str
    order: tuple[str, ...]  # also the samplers that it has
    defaults: Mapping[str, float] = field(default_factory=dict)
    rules: Rules = field(default_factory=Rules)
    label: str = ""  # its name as its makers write it, if that differs
    was_run: bool = False  # False if its rules were only read from its source

    accepts: Mapping[str, Range] = field(default_factory=dict)  # where narrower than logitlab's range
    refuses_zero: tuple[str, ...] = ()
    has_min_keep: bool = False
    least_window: int = 0  # a penalty's shorter window is raised to this
    traps: Trap = lambda steps: ()

    # A sampler's field has the sampler's name unless `names` gives another. An option, written
    # "sampler.option", has a field only if `names` gives one.
    names: Mapping[str, str] = field(default_factory=dict)
    off: Mapping[str, float] = field(default_factory=dict)  # by the same keys; a window's is "no limit"
    unsaid: Mapping[str, float] = field(default_factory=dict)  # a sampler's value if only its switch is set
    units: Mapping[str, float] = field(default_factory=dict)  # what 1 in a sampler's field stands for
    # For a sampler that takes more than one field with its value.
    writers: Mapping[str, Callable[[Step], Fields]] = field(default_factory=dict)
    switches: Mapping[str, Fields] = field(default_factory=dict)  # sent with a sampler that is on
    hidden: tuple[str, ...] = ()  # samplers that it or a model's own file can turn on unasked
    do_sample: bool | None = None  # that field's default, or None if it has no such field. False is greedy.
    ordering: Ordering | None = None
    form: SettingsFormat | None = None  # None for a JSON request body

    tells: str = ""  # a pattern for the fields that mark a file as meant for it
    hints: str = ""  # and for those that suggest it, though other engines have them too
    programs: str = ""  # a pattern for the commands that start it
    flags: Mapping[str, str] = field(default_factory=dict)  # flag -> field, unless only hyphens differ
    server: Server | None = None

    @property
    def title(self) -> str:
        return self.label or self.name

    def option_field(self, sampler: str, option: str) -> str | None:
        """Its field for an option, if it has one. A sampler's writer writes the option that turns it on."""
        key = f"{sampler}.{option}"
        return key if sampler in self.writers and option == SAMPLERS[sampler].on_with else self.names.get(key)

    @property
    def evidence(self) -> str:
        return "run" if self.was_run else "source read only"


NO_ENGINE = Engine("none", "", tuple(SAMPLERS), has_min_keep=True)
