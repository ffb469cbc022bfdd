"""Everything that a screen shows, as one frozen value."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from logitlab.core.candidates import History, Ints
from logitlab.core.draws import DEFAULT_DRAWS, DEFAULT_SEED
from logitlab.engines import ENGINES
from logitlab.experiment.table import NO_EDITS, Edits, Table, table_of
from logitlab.sampling.catalog import SAMPLERS
from logitlab.sampling.settings import Settings
from logitlab.text.source import Source

if TYPE_CHECKING:
    from logitlab.audit import Audit

VIEWS = ("draws", "sweep", "converge", "info", "compare", "text", "audit")
INFO_SIDES = ("current", "raw", "measured", "pinned")
COMPARE_SIDES = ("current", "pinned", *ENGINES)
UNITS = ("bits", "nats")


@dataclass(frozen=True)
class Screen:
    """Choices about what to look at. None of them changes a probability or a count."""

    view: str = "draws"
    zoom: bool = False
    log_scale: bool = False
    unit: str = "bits"
    selected: int | None = None  # a token's index; None is the first row
    sweep_over: str = "temperature"
    sweep_values: tuple[float, ...] = SAMPLERS["temperature"].sweep
    info_sides: tuple[str, str] = ("current", "raw")
    compare_sides: tuple[str, str] = ("llama.cpp", "vllm")


@dataclass(frozen=True, eq=False)
class Pin:
    settings: Settings
    edits: Mapping[int, Edits]


@dataclass(frozen=True, eq=False)
class Outside:
    """Counts that were measured elsewhere. They stay as they are when settings change."""

    label: str
    counts: Ints
    position: int = 0
    path: str | None = None  # the file that gives them again, if there is one


@dataclass(frozen=True, eq=False)
class Experiment:
    source: Source
    position: int = 0
    edits: Mapping[int, Edits] = field(default_factory=dict)  # by position
    settings: Settings = field(default_factory=Settings.of)
    history: tuple[int, ...] | None = None  # typed by the user, in place of the source's own
    draws: int = DEFAULT_DRAWS
    batch: int = DEFAULT_DRAWS
    seed: int = DEFAULT_SEED
    rng: str = "numpy"
    pin: Pin | None = None
    outside: Outside | None = None
    audit: "Audit | None" = None
    screen: Screen = Screen()
    # The arguments that open this source again; None for a paste, a pipe or a model's text.
    origin: tuple[str, ...] | None = None

    @property
    def table(self) -> Table:
        return table_of(self.source.positions[self.position], self.edits.get(self.position, NO_EDITS))

    @property
    def token_history(self) -> History:
        """What the penalties see."""
        return self.source.history(self.position) if self.history is None else History(self.history)

    @property
    def outside_here(self) -> Outside | None:
        return self.outside if self.outside and self.outside.position == self.position else None

    def showing(self, **choices: Any) -> "Experiment":
        return replace(self, screen=replace(self.screen, **choices))
