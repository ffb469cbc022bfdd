"""An experiment as one frozen value: logits, edits, settings and draws. How it is shown is not part of it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from logitlab.core.candidates import Ints
from logitlab.core.draws import DEFAULT_DRAWS, DEFAULT_SEED
from logitlab.core.history import History
from logitlab.experiment.table import NO_EDITS, Edits, Table, table_of
from logitlab.sampling.catalog import SAMPLERS
from logitlab.sampling.settings import Settings
from logitlab.text.source import Source
from logitlab.text.tree import Route, route
from logitlab.text.walk import Edited, history_at

if TYPE_CHECKING:
    from logitlab.audit import Audit
    from logitlab.experiment.stack import AskedAnswers
    from logitlab.storage.study import Study


@dataclass(frozen=True)
class SweepPlan:
    over: str = "temperature"
    values: tuple[float, ...] = SAMPLERS["temperature"].sweep


@dataclass(frozen=True, eq=False)
class Pin:
    settings: Settings
    edits: Mapping[int, Edits]


@dataclass(frozen=True, eq=False)
class FixedCounts:
    """Counts that were measured elsewhere. They stay as they are when settings change."""

    label: str
    counts: Ints
    position: int = 0
    path: str | None = None  # the file that gives them again, if there is one
    from_audit: bool = False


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
    counts: FixedCounts | None = None
    audit: "Audit | None" = None
    against: Source | None = None  # a second model's logits over the same text
    study: "Study | None" = None
    asked: "AskedAnswers | None" = None
    branch_edits: Mapping[Route, Edits] = field(default_factory=dict)  # of positions on the other branches
    sweep: SweepPlan = SweepPlan()
    # The arguments that open this source again; None for a paste, a pipe or a model's text.
    origin: tuple[str, ...] | None = None
    # The same through every edit and every step of a text, and new when other logits are opened.
    identity: object = field(default_factory=object)

    @property
    def table(self) -> Table:
        return table_of(self.source.positions[self.position], self.edits.get(self.position, NO_EDITS))

    @property
    def token_history(self) -> History:
        """What came before this position, for the samplers that read it."""
        if self.history is not None:
            position = self.table.position
            has_logits = position.values == "logits"
            return History(
                self.history, tokens=self.table.tokens, stops=position.stops, has_logits=has_logits
            )
        edited = self._edited_before() if self.settings.carries_state else None
        return history_at(self.source, self.position, edited)

    def _edited_before(self) -> Edited:
        """The logits at the earlier positions that the user has edited."""
        return {
            at: table_of(self.source.positions[at], edits).ranking
            for at, edits in self.edits.items()
            if edits and at < self.position
        }

    @property
    def edits_by_route(self) -> dict[Route, Edits]:
        """The edits on every branch of the text that is being looked at, by the route from its start."""
        source, start = self.source, self.source.text_start(self.position)
        here = {
            route(source.positions[start:at]): edits
            for at, edits in self.edits.items()
            if source.text_start(at) == start
        }
        return {**self.branch_edits, **here}

    @property
    def counts_here(self) -> FixedCounts | None:
        return self.counts if self.counts and self.counts.position == self.position else None


@dataclass(frozen=True)
class Saved:
    """What an experiment's file holds. Only the app gives `screen` a meaning."""

    experiment: Experiment
    screen: Mapping[str, Any] = field(default_factory=dict)
