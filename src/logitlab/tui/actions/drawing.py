"""Draws and seeds."""

import secrets
from dataclasses import replace

from logitlab.core.draws import check_seed
from logitlab.errors import LogitlabError
from logitlab.experiment import edits
from logitlab.tui.dialogs.questions import Prompt
from logitlab.tui.lab import Lab

TICKS_A_BATCH = 20
TICK_SECONDS = 0.1


def draw(lab: Lab, count: int | None = None) -> None:
    experiment = lab.experiment
    if experiment.counts_here:
        raise LogitlabError(
            f"the counts from {experiment.counts_here.label} are fixed",
            hint=f"{lab.keys.label('clear')} clears them, so that you can draw here",
        )
    lab.store.look(edits.set_draws(experiment, experiment.draws + (count or experiment.batch)))


def stream_pause(lab: Lab) -> float:
    """Seconds until the next tick."""
    return TICK_SECONDS


def stream_tick(lab: Lab) -> None:
    draw(lab, max(lab.experiment.batch // TICKS_A_BATCH, 1))


def toggle_stream(lab: Lab) -> None:
    if lab.writing:
        lab.writing = False
    else:
        lab.store.streaming = not lab.store.streaming


def type_batch(lab: Lab) -> None:
    def accept(text: str) -> None:
        lab.store.look(edits.set_batch(lab.experiment, text))
        lab.store.say(f"{lab.keys.label('draw_batch')} now draws {lab.experiment.batch:,}")

    lab.ask(
        Prompt(
            "Batch size",
            "How many draws a batch adds, such as 500 or 1e6.",
            accept,
            str(lab.experiment.batch),
        )
    )


def clear(lab: Lab) -> None:
    lab.store.edit(replace(lab.experiment, draws=0, counts=None), "clear the counts")


def set_seed(lab: Lab, seed: object) -> None:
    lab.store.edit(replace(lab.experiment, seed=check_seed(seed)), "seed", "seed")


def new_seed(lab: Lab) -> None:
    set_seed(lab, (lab.experiment.seed + 1 + secrets.randbelow(9999)) % 10_000)


def type_seed(lab: Lab) -> None:
    hint = "The same logits, settings, seed and number of draws give the same counts."
    lab.ask(Prompt("Seed", hint, lambda text: set_seed(lab, text), str(lab.experiment.seed)))
