"""The chain: each step's value and slider, the mass it removed and the tokens it kept."""

import math
from typing import TYPE_CHECKING

from logitlab.display.numbers import percent, whole
from logitlab.sampling.catalog import TEMPERATURES
from logitlab.sampling.engine import NO_ENGINE
from logitlab.sampling.labels import temperature_name, value_label
from logitlab.sampling.steps import Step
from logitlab.sampling.theory import Stage
from logitlab.tui import actions
from logitlab.tui.frame import Frame
from logitlab.tui.render.bars import slider
from logitlab.tui.render.lines import Line, boxed, fit, selected, window, wrap
from logitlab.tui.render.targets import clickable

if TYPE_CHECKING:
    from logitlab.tui.lab import Lab

SLIDER_START = 19  # cursor, label and value
KEPT_WIDTH = 8
CUT_WIDTH = 7


def slider_fraction(step: Step) -> float | None:
    """Temperature's slider holds 0 to inf, with 1 in the middle."""
    if step.name in TEMPERATURES:
        return 1.0 if step.value == math.inf else float(step.value / (1 + step.value))
    return float(step.value) if (step.sampler.range.low, step.sampler.range.high) == (0, 1) else None


def slider_width(step: Step, width: int) -> int:
    """Temperature has no cut to show, so its slider takes that room too."""
    return width - SLIDER_START - KEPT_WIDTH - (0 if step.name in TEMPERATURES else CUT_WIDTH)


def _draggable(step: Step, fraction: float, cells: int, role: str) -> Line:
    def press(lab: "Lab", x: int) -> None:
        reached = x / (cells - 1)
        if step.name not in TEMPERATURES:
            value = round(reached, 2)
        else:
            value = math.inf if reached == 1 else round(reached / (1 - reached) * 20) / 20
        lab.store.step_name = step.name
        actions.samplers.slide(lab, step.name, value)

    return clickable(slider(fraction, cells, role), press, drags=True)


def shown_steps(frame: Frame, height: int) -> range:
    chain, step = frame.experiment.settings.chain, frame.store.step
    return window(len(chain), chain.index(step) if step else 0, height)


def samplers_panel(frame: Frame, width: int, height: int) -> list[Line]:
    analysis, settings, focused = frame.analysis, frame.experiment.settings, frame.store.focus == "samplers"
    stages = {stage.step.name: stage for stage in analysis.theory.stages}
    kept, lines = len(analysis.table.live), []
    for step in settings.chain:
        kept = stages[step.name].kept if step.name in stages else kept
        line = _row(frame, step, stages.get(step.name), kept, width - 4, focused and step is frame.store.step)
        lines.append(line)
    shown = shown_steps(frame, height - 2)
    lines = lines[shown.start : shown.stop]
    told = frame.store.step if focused else settings.step(settings.temperature_name)
    about = wrap(_about(frame, told) if told else f"{frame.key('add')} adds a sampler", width - 4, "muted")
    if len(lines) + len(about) <= height - 2:
        lines += about
    hidden = len(settings.chain) - len(shown)
    has_defaults = any(step.is_default for step in settings.chain) and settings.engine is not NO_ENGINE
    feet = [f"{hidden} more" * bool(hidden), f"* {settings.engine.name} default" * has_defaults]
    return boxed(
        lines, width, height, "Samplers, in order", focused, "removed    kept", "; ".join(filter(None, feet))
    )


def _about(frame: Frame, step: Step) -> str:
    options = "".join(f"; {key} {value:g}" for key, value in step.options)
    return frame.analysis.idle.get(step.name) or f"{step.sampler.label} {step.sampler.meaning}{options}"


def _row(frame: Frame, step: Step, stage: Stage | None, kept: int, width: int, is_cursor: bool) -> Line:
    settings = frame.experiment.settings
    on = settings.runs(step) and (not step.is_off or step.name in TEMPERATURES)
    role = "text" if on else "muted"
    star = "*" if step.is_default and settings.engine is not NO_ENGINE else "+" if step.options else " "
    label = f"{'▸' if is_cursor else ' '}{step.sampler.label:<11} {value_label(step):>4}{star} "
    room = width - len(label) - KEPT_WIDTH
    cells = slider_width(step, width) - (len(label) - SLIDER_START)
    named = temperature_name(step.value) if step.name == "temperature" else ""
    fraction = slider_fraction(step)
    if not settings.runs(step):
        middle = [("bypassed" if step.bypassed else "left out", "muted")]
    elif step.name in frame.analysis.idle and not named:
        middle = [("no effect", "muted" if step.is_default else "warning")]
    elif named:
        middle = [
            *_draggable(step, fraction or 0, max(cells - len(named) - 1, 2), "accent"),
            (f" {named}", "accent bold"),
        ]
    else:
        middle = (
            _draggable(step, fraction, cells, "accent" if on else "muted")
            if fraction is not None and cells > 2
            else []
        )
        if stage and stage.removed and step.name not in TEMPERATURES:
            middle = [*fit(middle, room - CUT_WIDTH), (percent(stage.removed).rjust(CUT_WIDTH), role)]
    line = [(label, role), *fit(middle, room), (whole(kept, KEPT_WIDTH - 1).rjust(KEPT_WIDTH), role)]
    line = clickable(line, lambda lab, _: setattr(lab.store, "step_name", step.name))
    return selected(line) if is_cursor else line
