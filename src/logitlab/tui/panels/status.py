"""The lines under the panels: a caveat, then progress, a message, a hint or the last draws."""

from logitlab.display.text import printable
from logitlab.tui.frame import Frame
from logitlab.tui.layout import SMALLEST
from logitlab.tui.panels.samplers import about_step
from logitlab.tui.render.bars import bar
from logitlab.tui.render.lines import WAITING, Line, flow, line_width, rule, spread, wrap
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
    done = task.fraction
    meter = "" if done is None else f" {bar(min(done, 1), 16, frame.ascii_only)}▏{done:4.0%}"
    cancel = [
        (f"  {frame.key('cancel')} ", "accent bold"),
        ("stopping " if task.cancelled else "cancel ", "muted"),
    ]
    return spread([(f" {printable(task.doing)}{WAITING}", "text")], [(meter, "accent"), *cancel], width)


def last_draws(frame: Frame, width: int) -> Line:
    """Newest first."""
    if fixed := frame.experiment.counts_here:
        return [
            (f" Counts from {printable(fixed.label)} stay fixed; settings move only the theory. ", "muted")
        ]
    last = frame.tally.last[: -(width // 3) - 1 : -1] if frame.tally else ()
    tokens = [
        (f"{frame.token(index, 24)} ", "text" if age else "measured bold") for age, index in enumerate(last)
    ]
    return flow([(" last draws: ", "muted"), *tokens], width)[0] if tokens else []


def resting_line(frame: Frame, guide: str | None, foot: str, width: int, edge: str = "border") -> Line:
    """The panels' bottom border, led by the foot that it covers. With no guide it holds the last draws."""
    store, idle = frame.store, [] if frame.analysis.notes else idle_notes(frame.store)
    if len(idle) > 1 or (idle and len(idle[0]) > width - 6):
        return note_panel(frame, width, 1)[0]
    if idle:
        corner = foot if len(idle[0] + foot) <= width - 8 else ""
        return rule("╰╯", [(f" {printable(idle[0])} ", "warning")], corner, width)
    lead = [(f" {foot} ", "muted"), ("─", "border")] if foot else []
    room = width - 4 - line_width(lead)
    if store.focus == "samplers" and store.step:
        words = [(f" {about_step(frame, store.step)} ", "text")]
    elif guide is None:
        words = last_draws(frame, room)
    else:
        words = [(f" {guide} " if 0 < len(guide) <= room - 2 else "", "text")]
    return rule("╰╯", [*lead, *words], "", width, edge)


def too_small_panel(frame: Frame, width: int, height: int) -> list[Line]:
    text = f"Terminal too small: logitlab needs {SMALLEST[0]}x{SMALLEST[1]}. {frame.key('quit')} quits."
    return wrap(text, width, "warning")
