"""A chain on its way along an answer, with the history and the state that it has gathered."""

from collections.abc import Sequence
from dataclasses import dataclass

from logitlab.core.candidates import Candidates
from logitlab.core.history import History
from logitlab.core.progress import Progress, silent
from logitlab.models.base import Model, Prefix, next_positions
from logitlab.sampling.settings import Settings
from logitlab.sampling.theory import Theory
from logitlab.text.source import Chosen, Position


@dataclass(frozen=True)
class Walk:
    settings: Settings
    history: History | None = None  # None at the start of a text, where the position brings the prompt
    named_among: Sequence[str] | None = None  # the tokens that a bias's indices refer to

    def theory(self, position: Position, live: Candidates | None = None) -> Theory:
        """`live` is the position's candidates, where several walks share one sort."""
        history = self.history or History(position.prompt_ids, len(position.prompt_ids), position.tokens)
        same_tokens = self.named_among is None or self.named_among is position.tokens
        settings = self.settings if same_tokens else self.settings.for_other_tokens()
        return settings.run(
            live or Candidates.of(position.logits), history.among(position.tokens, position.stops)
        )

    def after(self, position: Position, theory: Theory, token: int | str) -> "Walk":
        return Walk(self.settings, theory.after(token), self.named_among or position.tokens)


def walk_to(model: Model, prefix: Prefix, settings: Settings, progress: Progress = silent) -> Walk:
    """The chain as it stands after a prefix, as if it had drawn those tokens itself."""
    if not prefix.taken:
        return Walk(settings)
    if not (settings.reads_history or settings.carries_state):
        return Walk(settings, History())
    walk = Walk(settings)
    for at, chosen in enumerate(prefix.taken):
        (position,) = next_positions(model, [Prefix(prefix.prompt, prefix.taken[:at])], progress)
        walk = walk.after(position, walk.theory(position), _as_listed(chosen, position))
    return Walk(settings, walk.history)


def _as_listed(chosen: Chosen, position: Position) -> int | str:
    """A token's index at a position, or its text if it was taken from another list."""
    index = chosen.index
    if index is not None and index < len(position.tokens) and position.tokens[index] == chosen.token:
        return index
    return chosen.token
