"""The chain: each step's value and slider, the mass it removed, the tokens it kept and its state."""

from dataclasses import dataclass

from logitlab.display.numbers import percent, whole
from logitlab.display.text import printable
from logitlab.sampling.engine import NO_ENGINE
from logitlab.sampling.labels import option_labels, state_label, temperature_name, value_label
from logitlab.sampling.settings import Settings
from logitlab.sampling.steps import Step
from logitlab.sampling.theory import Stage
from logitlab.tui.frame import Frame
from logitlab.tui.panels.sliders import Track
from logitlab.tui.render.bars import knob_cell, with_marks
from logitlab.tui.render.lines import Line, Span, boxed, fit, selected, window, wrap
from logitlab.tui.render.targets import clickable

LABEL_WIDTH = 11
REMOVED_WIDTH = 7
SHORTEST_SLIDER = 6
ROOM_FOR_REMARKS = 28
SHORT_REMARKS = {"bypassed": "skip", "left out": "out", "no effect": "idle"}


@dataclass(frozen=True)
class _Widths:
    value: int
    slider: int
    removed: int  # 0 where there is no room for that column
    kept: int


def sampler_rows(settings: Settings) -> int:
    """A step that carries a state has a second row for it."""
    return len(settings.chain) + sum(1 for step in settings.active if step.sampler.carries)


def defaults_note(settings: Settings) -> str:
    has_defaults = settings.engine is not NO_ENGINE and any(step.is_default for step in settings.chain)
    return f"* {settings.engine.name} default" if has_defaults else ""


def _stage(frame: Frame, step: Step) -> Stage | None:
    """The later of two, since an engine's fixed top-k runs before the user's."""
    return {stage.step.name: stage for stage in frame.analysis.theory.stages}.get(step.name)


def about_step(frame: Frame, step: Step) -> str:
    stage = _stage(frame, step)
    details = [
        *option_labels(step),
        *([f"removed {percent(stage.removed)}"] if stage and stage.removed else []),
    ]
    told = frame.analysis.idle.get(step.name) or f"{step.sampler.label} {step.sampler.meaning}"
    return printable("; ".join([told, *details]), frame.ascii_only)


def _widths(frame: Frame, width: int) -> _Widths:
    value = max([4, *(len(value_label(step)) for step in frame.experiment.settings.chain)])
    kept = max(len(whole(len(frame.analysis.table), 7)) + 1, 2 if width < 40 else 5)
    room = width - LABEL_WIDTH - value - 4 - kept
    has_cut = any(stage.removed for stage in frame.analysis.theory.stages)
    removed = REMOVED_WIDTH if has_cut and room - REMOVED_WIDTH >= SHORTEST_SLIDER else 0
    if room >= ROOM_FOR_REMARKS:
        removed = len(" no effect")
    return _Widths(value, room - removed, removed, kept)


def _remark(frame: Frame, step: Step) -> Span | None:
    """Why it does nothing, or the name of an extreme temperature."""
    if not frame.experiment.settings.runs(step):
        return "bypassed" if step.bypassed else "left out", "muted"
    if step.sampler.is_temperature and temperature_name(step.value):
        return temperature_name(step.value), "accent bold"
    if step.name in frame.analysis.idle:
        return "no effect", "muted" if step.is_default else "warning"
    return None


def _middle(frame: Frame, step: Step, width: int, room: int, role: str) -> Line:
    """Its slider and remark. Where both do not fit, the remark covers the track beside the knob."""
    value = dict(step.value).get(frame.selected, 0) if step.sampler.names_tokens else step.value
    track = Track(step.sampler, len(frame.analysis.table))
    slider = track.line(value, width, role) if width > 2 else []
    if not (remark := _remark(frame, step)):
        return slider
    words, tone = remark
    if width + len(words) + 1 < room:
        return [*slider, (" ", role), remark]
    knob = knob_cell(track.fraction(value), width)
    before, after = knob, room - knob - 2
    if len(words) > max(before, after):
        words = SHORT_REMARKS.get(words, words)
    if not slider or len(words) > max(before, after):
        return [remark]
    target, *drawn = fit(slider, room)
    start = room - 1 - len(words) if after >= before else 0
    return [target, *with_marks(drawn, {start + at: (letter, tone) for at, letter in enumerate(words)})]


def _rows(frame: Frame, step: Step, kept: int, widths: _Widths) -> list[Line]:
    settings, stage = frame.experiment.settings, _stage(frame, step)
    is_cursor = frame.store.focus == "samplers" and step is frame.store.step
    role = "text" if settings.runs(step) and (not step.is_off or step.sampler.is_temperature) else "muted"
    star = "*" if step.is_default and settings.engine is not NO_ENGINE else "+" if step.options else " "
    label = f"{'▸' if is_cursor else ' '}{step.sampler.label:<{LABEL_WIDTH}}"
    removed = percent(stage.removed) if stage and stage.removed and widths.removed else ""
    figures = f"{removed}{whole(kept, 7):>{widths.kept}}".lstrip()
    room = widths.slider + widths.removed + widths.kept - len(figures)
    line = [
        (f"{label} {value_label(step):>{widths.value}}{star} ", role),
        *fit(_middle(frame, step, widths.slider, room, "accent" if role == "text" else role), room),
        (figures, role),
    ]
    line = clickable(line, lambda lab, _: setattr(lab.store, "step_name", step.name))
    state = [[(f"   now {state_label(stage)}", "theory")]] if stage and step.sampler.carries else []
    return [selected(line) if is_cursor else line, *state]


def samplers_panel(frame: Frame, width: int, height: int) -> list[Line]:
    settings, focused, room = frame.experiment.settings, frame.store.focus == "samplers", height - 2
    widths, kept, cursor = _widths(frame, width - 4), len(frame.analysis.table.live), 0
    lines: list[Line] = []
    for step in settings.chain:
        kept = stage.kept if (stage := _stage(frame, step)) else kept
        if step.name == "temperature" and not focused and sampler_rows(settings) > room:
            continue  # the dial shows it
        rows = _rows(frame, step, kept, widths)
        lines += rows
        if step is frame.store.step if focused else len(rows) > 1:
            cursor = len(lines) - 1
    shown = window(len(lines), cursor, room)
    total, lines = len(lines), lines[shown.start : shown.stop]
    tab, nudges = frame.key("next_panel"), f"{frame.key('decrease')}/{frame.key('increase')}"
    hint = (
        f"Press {frame.key('add')} to add a sampler."
        if focused
        else f"Press {tab} to select one; {nudges} changes it."
    )
    if len(lines) + len(about := wrap(hint, width - 4, "muted")) <= room:
        lines += about
    title = f"Samplers, {len(shown)} of {total}" if len(shown) < total else "Samplers, in order"
    corner = "removed kept" if widths.removed else "kept"
    return boxed(lines, width, height, title, focused, corner, defaults_note(settings))
