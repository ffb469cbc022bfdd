"""Focus, cursors and views."""

from functools import partial
from itertools import islice

import numpy as np

from logitlab.display.numbers import percent
from logitlab.display.text import typed, visible
from logitlab.tui.dialogs.questions import Choice, Menu
from logitlab.tui.lab import Lab
from logitlab.tui.runtime.store import Focus

PANELS: tuple[Focus, ...] = ("tokens", "samplers", "view")
MATCHES = 50


def next_panel(lab: Lab, by: int) -> None:
    shown = [panel for panel in PANELS if lab.terminal.is_shown(panel)]
    if lab.store.focus in shown:
        lab.store.focus = shown[(shown.index(lab.store.focus) + by) % len(shown)]


def move(lab: Lab, by: int) -> None:
    store, analysis = lab.store, lab.analysis
    if store.focus != "samplers":
        row = int(analysis.order.places[analysis.selected]) + by
        select(lab, int(analysis.order.indices[min(max(row, 0), len(analysis.table) - 1)]))
    elif store.step:
        chain = lab.experiment.settings.chain
        store.step_name = chain[min(max(chain.index(store.step) + by, 0), len(chain) - 1)].name


def page(lab: Lab, by: int) -> None:
    move(lab, by * lab.terminal.page_rows())


def select(lab: Lab, index: int) -> None:
    lab.store.look(lab.experiment.showing(selected=index))


def find(lab: Lab) -> None:
    analysis = lab.analysis
    tokens, rows = analysis.table.tokens, analysis.order.indices.tolist()

    def go(index: int) -> None:
        select(lab, index)
        lab.store.focus = "tokens"

    def matches(text: str) -> list[Choice]:
        wanted = typed(text)
        folded = wanted.casefold()
        exact = [tokens.index(each) for each in (wanted, f" {wanted}") if text and each in tokens]
        if text[:1] == "#" and text[1:12].isdecimal() and int(text[1:12]) < len(tokens):
            exact.insert(0, int(text[1:12]))
        holding = islice((index for index in rows if folded in tokens[index].casefold()), MATCHES)
        found = [
            index for index in dict.fromkeys([*exact, *holding]) if index not in analysis.table.edits.deleted
        ]
        probs = analysis.theory.probs_of(np.array(found, np.int64))
        return [
            Choice(
                visible(tokens[index], lab.config.ascii_only)[:40],
                f"{percent(prob):>7}  #{index}",
                partial(go, index),
            )
            for index, prob in zip(found, probs.tolist(), strict=True)
        ]

    lab.ask(Menu("Find a token", matches, "Type part of its text, or #INDEX."))


def show_view(lab: Lab, name: str) -> None:
    lab.store.look(lab.experiment.showing(view=name, zoom=False))
    if lab.store.focus != "samplers":
        lab.store.focus = "tokens" if name == "draws" else "view"


def flip(lab: Lab, choice: str) -> None:
    lab.store.look(lab.experiment.showing(**{choice: not getattr(lab.experiment.screen, choice)}))


def flip_unit(lab: Lab) -> None:
    lab.store.look(lab.experiment.showing(unit="nats" if lab.experiment.screen.unit == "bits" else "bits"))
