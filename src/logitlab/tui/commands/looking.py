"""Views, and how they show things."""

from logitlab.tui import actions
from logitlab.tui.commands.command import Command
from logitlab.tui.views import VIEWS


def _view_command(number: int, name: str) -> Command:
    return Command(
        f"view_{name}",
        str(number),
        f"{name.capitalize()} view",
        lambda lab: actions.looking.show_view(lab, name),
    )


COMMANDS = (
    *(_view_command(number, name) for number, name in enumerate(VIEWS, 1)),
    Command("zoom", "z", "Zoom the chart or view", lambda lab: lab.store.show(zoom=not lab.screen.zoom)),
    Command(
        "scale", "v", "Linear or log scale", lambda lab: lab.store.show(log_scale=not lab.screen.log_scale)
    ),
    Command(
        "unit",
        "B",
        "Bits or nats",
        lambda lab: lab.store.show(unit="nats" if lab.screen.unit == "bits" else "bits"),
    ),
    Command("pin", "P", "Pin a copy to compare with", lambda lab: actions.looking.pin(lab)),
)
