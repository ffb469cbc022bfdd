"""Which view is open, and what it looks at."""

from logitlab.experiment import edits
from logitlab.tui.lab import Lab


def show_view(lab: Lab, name: str) -> None:
    lab.store.show(view=name, zoom=False)
    if lab.store.focus != "samplers":
        lab.store.focus_on_view()


def pin(lab: Lab) -> None:
    from logitlab.tui.views.compare import SIDES

    lab.store.edit(edits.pin(lab.experiment), "pin", screen=SIDES.set(lab.screen, ("current", "pinned")))
    lab.store.say(
        f"Pinned. Change something, and {lab.keys.label('view_compare')} compares it with this copy"
    )
