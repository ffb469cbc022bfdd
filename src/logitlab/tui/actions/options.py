"""What each view looks at."""

from functools import partial

from logitlab.engines import ENGINES
from logitlab.experiment import edits
from logitlab.experiment.state import COMPARE_SIDES, INFO_SIDES
from logitlab.sampling.steps import number_text
from logitlab.tui.dialogs.questions import Choice, Menu, Prompt
from logitlab.tui.lab import Lab

_MEANINGS = {
    "current": "the table after the samplers",
    "raw": "T = 1 and no cuts",
    "measured": "the shares of the draws",
    "pinned": "the pinned logits and settings",
    **{name: f"your values in {name} {engine.version}" for name, engine in ENGINES.items()},
}


def type_sweep(lab: Lab) -> None:
    screen = lab.experiment.screen
    name = "" if screen.sweep_over == "temperature" else f"{screen.sweep_over}="
    hint = "Temperatures, or another sampler: top_p=0.5,0.9, or just top_p for its usual values."

    def accept(text: str) -> None:
        lab.store.edit(edits.set_sweep(lab.experiment, text), "sweep")

    lab.ask(Prompt("Sweep", hint, accept, name + ", ".join(map(number_text, screen.sweep_values))))


def choose_sides(lab: Lab) -> None:
    is_info = lab.experiment.screen.view == "info"
    field, titles = ("info_sides", ("P is", "Q is")) if is_info else ("compare_sides", ("Compare", "Against"))
    names = [
        name for name in (INFO_SIDES if is_info else COMPARE_SIDES) if name != "pinned" or lab.experiment.pin
    ]

    def pick(*chosen: str) -> None:
        if len(chosen) == 2:
            lab.store.look(lab.experiment.showing(**{field: chosen}))
        else:
            choices = [
                Choice(name, _MEANINGS[name], partial(pick, *chosen, name))
                for name in names
                if name not in chosen
            ]
            lab.ask(Menu(titles[len(chosen)], choices))

    pick()


def pin(lab: Lab) -> None:
    lab.store.edit(edits.pin(lab.experiment), "pin")
    lab.store.say(
        f"Pinned. Change something, and {lab.keys.label('view_compare')} compares it with this copy"
    )
