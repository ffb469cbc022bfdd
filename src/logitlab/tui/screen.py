"""Where the user is looking. None of it changes a probability or a count."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Generic, Literal, NamedTuple, TypeVar

from logitlab.experiment.opening import Content
from logitlab.experiment.state import Experiment, Saved
from logitlab.text.tree import Route

T = TypeVar("T")

# Each is a module in `views` that defines `VIEW`. Its tab, key and name follow from this list.
VIEWS = ("draws", "sweep", "converge", "info", "compare", "text", "audit", "answers")


@dataclass(frozen=True)
class Screen:
    view: str = "draws"
    zoom: bool = False
    log_scale: bool = False
    unit: Literal["bits", "nats"] = "bits"
    selected: int | None = None  # a token's index; None is the first row
    options: Mapping[str, Any] = field(default_factory=dict)  # the views' own, as JSON values

    def following(self, before: Experiment, after: Experiment) -> "Screen":
        """The cursor names a token by its index, which means nothing at another position."""
        if self.selected is None:
            return self
        stays = before.table.position is after.table.position and after.table.has(self.selected)
        return self if stays else replace(self, selected=None)

    def without_cursors(self) -> "Screen":
        """Without the options that only say where a view's cursor is."""
        return ANSWERS_ROW.set(ANSWERS_CURSOR.set(self, ()), 0)

    def for_new_text(self, is_same_model: bool) -> "Screen":
        """Runs that cost the toy nothing could cost a server thousands of requests, so their number goes."""
        screen = TEXT_RUN.set(ANSWERS_ROOT.set(self.without_cursors(), ()), 0)
        return screen if is_same_model else ANSWERS_SIZES.set(screen, ())

    def reverted(self, wanted: "Screen", left: "Screen") -> "Screen":
        """Undo a step from `wanted` to `left`. Looking around since then was no step, so it stays."""
        moved = {key: value for key, value in vars(wanted).items() if value != getattr(left, key)}
        return replace(self, **moved)


class Option(NamedTuple, Generic[T]):
    """A choice that belongs to one view. It is saved with the experiment."""

    name: str  # its key in saved files, so it never changes
    default: T
    # From the stored JSON value. None where that does not suit the experiment, as with a pin that has gone.
    read: Callable[[Any, Experiment], T | None]

    def of(self, screen: Screen, experiment: Experiment) -> T:
        found = self.read(screen.options[self.name], experiment) if self.name in screen.options else None
        return self.default if found is None else found

    def set(self, screen: Screen, value: T) -> Screen:
        options = {name: stored for name, stored in screen.options.items() if name != self.name}
        if value != self.default:
            options[self.name] = list(value) if isinstance(value, tuple) else value
        return replace(screen, options=options)


def switch(name: str) -> Option[bool]:
    return Option(name, False, lambda stored, _: stored is True)


def counter(name: str) -> Option[int]:
    return Option(name, 0, lambda stored, _: stored if type(stored) is int and stored >= 0 else None)


def _whole_numbers(stored: Any, _: Experiment) -> tuple[int, ...] | None:
    return tuple(stored) if isinstance(stored, list) and all(type(each) is int for each in stored) else None


# These are changed from outside their view too. Any other option is declared by its view.
SOFTMAX_TABLE = switch("softmax_table")
TEXT_RUN = counter("text_run")  # the run whose random numbers write the text
ANSWERS_TREE = switch("answers_tree")  # in place of the list
ANSWERS_ROW = counter("answers_row")  # the cursor in the list
ANSWERS_ROOT = Option[Route]("answers_root", (), _whole_numbers)  # from position 0
ANSWERS_CURSOR = Option[Route]("answers_cursor", (), _whole_numbers)  # in the tree
ANSWERS_SIZES = Option[tuple[int, ...]]("answers_sizes", (), _whole_numbers)  # runs and tokens


def opening_screen(content: Content, experiment: Experiment, current: Screen | None = None) -> Screen:
    """A saved screen as it was; otherwise the view that suits what was opened."""
    if isinstance(content, Saved) and content.screen:
        return _restored(content.screen, experiment)
    screen, positions = replace(current or Screen(), selected=None), experiment.source.positions
    if experiment.study:
        return replace(screen, view="answers", zoom=True)
    if experiment.audit:
        return replace(screen, view="audit")
    if len(positions) > 1 and positions[0].chosen:
        return replace(screen, view="text")
    return replace(screen, view="draws") if screen.view in ("text", "audit") else screen


def _restored(stored: Mapping[str, Any], experiment: Experiment) -> Screen:
    from logitlab.storage.schema import convert

    screen = convert(stored, Screen, "experiment")
    has_cursor = screen.selected is not None and experiment.table.has(screen.selected)
    view = screen.view if screen.view in VIEWS else Screen.view
    return replace(screen, view=view, selected=screen.selected if has_cursor else None)
