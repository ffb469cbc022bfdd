"""The lines under the panels: a caveat, then progress, a message or the last draws."""

from logitlab.display.text import printable
from logitlab.tui.frame import Frame
from logitlab.tui.layout import SMALLEST
from logitlab.tui.render.bars import bar
from logitlab.tui.render.lines import WAITING, Line, boxed, flow, line_width, spread, wrap
from logitlab.tui.render.targets import running
from logitlab.tui.runtime.store import Store
from logitlab.tui.runtime.tasks import Task

MESSAGE_ROWS = 4


def idle_notes(store: Store) -> list[str]:
    """An engine default that does nothing is no surprise, so only the user's own steps are reported."""
    given = {step.name for step in store.experiment.settings.given}
    return [
        f"No effect: {reason}"
        for name, reason in store.analysis.idle.items()
        if name in given or name == "temperature"
    ]


def pressing_notes(store: Store) -> list[str]:
    return [*idle_notes(store), *store.analysis.notes]


def note_panel(frame: Frame, width: int, height: int) -> list[Line]:
    first, *others = pressing_notes(frame.store)
    line = [(f" {printable(first)}", "warning")]
    more = f"{len(others)} more" if others else "more" if line_width(line) > width else ""
    cue = [(f" {frame.key('notes')} ", "accent bold"), (f"{more} ", "muted")] if more else []
    return [running("notes", spread(line, cue, width))]


def message_lines(store: Store, width: int) -> list[Line]:
    if not store.message:
        return []
    text, role = store.message
    return [[(" ", role), *line] for line in wrap(text, width - 2, role)[:MESSAGE_ROWS]]


def progress_line(frame: Frame, task: Task, width: int) -> Line:
    meter = (
        ""
        if task.fraction is None
        else f" {bar(min(task.fraction, 1), 16, frame.ascii_only)}▏{task.fraction:4.0%}"
    )
    cancel = [
        (f"  {frame.key('cancel')} ", "accent bold"),
        ("stopping " if task.cancelled else "cancel ", "muted"),
    ]
    return spread([(f" {printable(task.doing)}{WAITING}", "text")], [(meter, "accent"), *cancel], width)


def _recent(frame: Frame, most: int) -> Line:
    """Newest first."""
    last = frame.tally.last[: -most - 1 : -1] if frame.tally else ()
    return [
        (f"{frame.token(index, 16)} ", "text" if place else "measured bold")
        for place, index in enumerate(last)
    ]


def last_draws_line(frame: Frame, width: int) -> Line:
    """With no row of notes above it, it starts with a step that has no effect."""
    idle = [] if frame.analysis.notes else idle_notes(frame.store)
    lead = [(f" {printable(idle[0])}  ", "warning")] if idle else []
    if len(idle) > 1 or line_width(lead) > width - 20:
        return note_panel(frame, width, 1)[0]
    if outside := frame.experiment.counts_here:
        fixed = f" Counts from {printable(outside.label)} stay fixed; settings move only the theory."
        return lead or [(fixed, "muted")]
    return flow([*lead, (" last draws: ", "muted"), *_recent(frame, width // 2)], width)[0]


def recent_panel(frame: Frame, width: int, height: int) -> list[Line]:
    lines = flow(_recent(frame, width * (height - 2) // 3), width - 4)
    if frame.experiment.counts_here:
        lines = wrap("These counts were measured elsewhere, so their order is not known.", width - 4, "muted")
    return boxed(lines, width, height, "Last draws, newest first")


def too_small_panel(frame: Frame, width: int, height: int) -> list[Line]:
    text = f"Terminal too small: logitlab needs {SMALLEST[0]}x{SMALLEST[1]}. {frame.key('quit')} quits."
    return wrap(text, width, "warning")
