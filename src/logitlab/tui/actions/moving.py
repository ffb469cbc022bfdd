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
    """Some panels appear only while they have the focus, so each is given it before it is looked for."""
    start = PANELS.index(lab.store.focus)
    for hops in range(1, len(PANELS) + 1):
        lab.store.focus = panel = PANELS[(start + hops * by) % len(PANELS)]
        if lab.terminal.is_shown(panel):
            return


def move_token(lab: Lab, by: int) -> None:
    order = lab.analysis.order
    row = int(order.places[lab.selected]) + by
    select(lab, int(order.indices[min(max(row, 0), len(lab.analysis.table) - 1)]))


def move_step(lab: Lab, by: int) -> None:
    store, chain = lab.store, lab.experiment.settings.chain
    if store.step:
        store.step_name = chain[min(max(chain.index(store.step) + by, 0), len(chain) - 1)].name


def select(lab: Lab, index: int) -> None:
    lab.store.show(selected=index)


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
