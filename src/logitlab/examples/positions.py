"""Ranked logits at a few hundred real positions, on which `port` fits settings. See CREDITS.md."""

from collections.abc import Callable
from functools import partial
from importlib.resources import files

import numpy as np

from logitlab.core.candidates import Floats, Ints


def bundled_positions() -> list[Callable[[], Floats]]:
    """Each gives a whole vocabulary's logits, highest first. Neighbours come from different texts."""
    with (files("logitlab.examples") / "positions.npz").open("rb") as file, np.load(file) as stored:
        return [partial(_filled, *sketch) for sketch in zip(stored["ranks"], stored["gaps"], strict=True)]


def _filled(ranks: Ints, gaps: Floats) -> Floats:
    """Only some ranks of the tail are stored, and the others lie on the line between them."""
    return np.interp(np.arange(ranks[-1] + 1), ranks, gaps)
