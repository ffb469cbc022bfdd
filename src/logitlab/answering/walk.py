"""A chain on its way along an answer, with the history and the state that it has gathered."""

from collections.abc import Sequence
from dataclasses import dataclass

from logitlab.core.history import History
from logitlab.core.progress import Progress, silent
from logitlab.models.base import Model, Prefix, next_positions
from logitlab.sampling.head import head_may_do, run_on_head
from logitlab.sampling.settings import Settings
from logitlab.sampling.theory import Theory
from logitlab.text.rankings import HEAD, Ranking, ranking
from logitlab.text.source import Position
from logitlab.text.walk import index_at, prompt_history


@dataclass(frozen=True)
class Walk:
    settings: Settings
    history: History | None = None  # None at the start of a text, where the position brings the prompt
    named_among: Sequence[str] | None = None  # the tokens that a bias's indices refer to

    def theory(self, position: Position, ranked: Ranking | None = None) -> Theory:
        """Give `ranked` where several walks share a position, so that it is sorted once."""
        history = (self.history or prompt_history(position)).among(position.tokens, position.stops)
        same_tokens = self.named_among is None or self.named_among is position.tokens
        settings = self.settings if same_tokens else self.settings.for_other_tokens()
        ranked = ranked or ranking(position)
        tries_head = len(position.logits) > 4 * HEAD and head_may_do(settings)
        theory = run_on_head(ranked.head, settings, history) if tries_head else None
        return theory or settings.run(ranked.whole, history)

    def after(self, position: Position, theory: Theory, token: int | str) -> "Walk":
        history = theory.after(token) if self.settings.depends_on_past else theory.history
        return Walk(self.settings, history, self.named_among or position.tokens)


def walk_to(model: Model, prefix: Prefix, settings: Settings, progress: Progress = silent) -> Walk:
    """The chain as it stands after a prefix, as if it had drawn those tokens itself."""
    if not prefix.taken:
        return Walk(settings)
    if not settings.depends_on_past:
        return Walk(settings, History())
    walk = Walk(settings)
    for at, chosen in enumerate(prefix.taken):
        (position,) = next_positions(model, [Prefix(prefix.prompt, prefix.taken[:at])], progress)
        index = index_at(position, chosen)
        walk = walk.after(position, walk.theory(position), chosen.token if index is None else index)
    return Walk(settings, walk.history)
