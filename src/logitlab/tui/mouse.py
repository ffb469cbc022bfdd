"""The mouse: clicks select, the wheel moves, and sliders drag."""

from functools import partial

from textual import events
from textual.geometry import Region

from logitlab.tui import commands
from logitlab.tui.actions import moving, samplers
from logitlab.tui.painter import Painter
from logitlab.tui.panels.header import tab_at
from logitlab.tui.panels.samplers import shown_steps, slider_value
from logitlab.tui.panels.tokens import shown_rows
from logitlab.tui.render.lines import line_width

WHEEL_ROWS = 3
INSET = 2  # a box's border and margin


def point(painter: Painter, places: dict[str, Region], panel: str, event: events.MouseEvent) -> None:
    lab, pressed = painter.lab, isinstance(event, events.MouseDown)
    wheel = isinstance(event, events.MouseScrollDown) - isinstance(event, events.MouseScrollUp)
    dragged = isinstance(event, events.MouseMove) and event.button == 1 and panel == "samplers"
    if panel not in places or not (pressed or wheel or dragged):
        return
    lab.store.message = None
    for name in moving.PANELS:
        if name == panel:
            lab.store.focus = name
    if wheel and panel in moving.PANELS:
        lab.do(partial(moving.move, lab, wheel * (1 if panel == "samplers" else WHEEL_ROWS)))
    elif not wheel:
        lab.do(partial(_press, painter, places, panel, event.x, event.y))


def _press(painter: Painter, places: dict[str, Region], panel: str, x: int, y: int) -> None:
    lab, frame, (width, height) = painter.lab, painter.frame(places), places[panel].size
    if panel == "header" and y == 1 and (view := tab_at(frame, x)):
        moving.show_view(lab, view)
    elif panel == "tokens" and 0 <= y - 2 < len(rows := shown_rows(frame, height - 2)):
        moving.select(lab, int(lab.analysis.order.indices[rows[y - 2]]))
    elif panel == "samplers" and 0 <= y - 1 < len(steps := shown_steps(frame, height - 2)):
        step = lab.experiment.settings.chain[steps[y - 1]]
        lab.store.step_name = step.name
        if (value := slider_value(step, x - INSET, width - 2 * INSET)) is not None:
            samplers.slide(lab, step.name, value)
    elif panel == "note":
        commands.run(lab, "notes")
    elif panel == "tour" and y == 0 and x >= width - 15:
        commands.run(lab, "next_scene" if x >= width - 7 else "previous_scene")
    elif panel == "footer":
        for name, item in painter.footer_items(frame, width):
            if (x := x - line_width(item)) < 0:
                commands.run(lab, name)
                break
