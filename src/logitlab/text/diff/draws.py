"""How often two models would draw the same token: 1 - total variation, under one chain of samplers."""

from dataclasses import replace

import numpy as np

from logitlab.core.history import History
from logitlab.core.information import total_variation
from logitlab.sampling.settings import Settings
from logitlab.sampling.theory import Theory
from logitlab.text.diff.row import Row
from logitlab.text.diff.vocabularies import Shared
from logitlab.text.source import Position
from logitlab.text.walk import taken

_FEW_TOKENS = 1024  # matching this many by a sort is quicker than by a table of the whole vocabulary


class Sampled:
    """One model's way through the text under one chain, with the history and state that this builds up."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.history = History()

    def enter(self, position: Position, row: Row, starts_text: bool) -> None:
        self.position, self.row = position, row
        self._theory: Theory | None = None
        if starts_text or not self.settings.reads_history:
            prompt_ids, state = position.prompt_ids, () if starts_text else self.history.state
            self.history = History(prompt_ids, len(prompt_ids), position.tokens, state=state)
        self.history = self.history.among(position.tokens, position.stops)

    @property
    def theory(self) -> Theory:
        self._theory = self._theory or self.row.run(self.settings.within(len(self.row.logits)), self.history)
        return self._theory

    def leave(self) -> None:
        if self.settings.depends_on_past and self.position.chosen:
            token = taken(self.position)
            state = self.theory.after(token).state if self.settings.carries_state else ()
            self.history = replace(self.history.then(token), state=state)


def same_draw(first: Sampled, second: Sampled, shared: Shared | None) -> float:
    settings = first.settings
    only_heats = all(step.name == "temperature" and step.value > 1e-6 for step in settings.active)
    if shared is None and only_heats and not settings.engine.rules.fixed_top_k:
        (ones, total), (others, other_total) = (
            side.row.weights(settings.temperature) for side in (first, second)
        )
        scaled = others * (total / other_total)
        return min(float(np.minimum(ones, scaled, out=scaled).sum()) / total, 1.0)
    if shared is None and max(first.theory.kept, second.theory.kept) <= _FEW_TOKENS:
        _, here, there = np.intersect1d(
            first.theory.live.indices, second.theory.live.indices, assume_unique=True, return_indices=True
        )
        return min(float(np.minimum(first.theory.probs[here], second.theory.probs[there]).sum()), 1.0)
    if shared is None:
        return max(1 - total_variation(first.theory, second.theory), 0.0)
    probs = first.theory.probs_of(shared.first), second.theory.probs_of(shared.second)
    return min(float(np.minimum(*probs).sum()), 1.0)
