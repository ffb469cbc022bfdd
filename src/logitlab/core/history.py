"""What came before a position, as far as a chain of samplers cares."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

State = tuple[tuple[str, float], ...]  # by sampler, the number that it carries from token to token


@dataclass(frozen=True)
class History:
    """Tokens seen so far, oldest first. The first `prompt_length` of them came from the prompt.

    `Theory.after` gives the history at the next position, and `text.walk.history_at` the one inside a source.
    """

    indices: tuple[int, ...] = ()  # into `tokens`; -1, -2 and so on stand for the texts in `unlisted`
    prompt_length: int = 0
    tokens: Sequence[str] = field(default=(), compare=False, repr=False)  # this position's, for their texts
    stops: frozenset[int] = frozenset()  # tokens that end a text
    unlisted: tuple[str, ...] = ()  # earlier tokens that this position's top-N list lacks
    state: State = ()  # empty at the start of an answer
    # A stored text can be run again, so its history holds no state but finds it for whichever settings ask.
    state_under: Callable[[Any], State] | None = field(default=None, repr=False)

    def text_of(self, index: int) -> str:
        """Empty where it is not known."""
        texts, place = (self.tokens, index) if index >= 0 else (self.unlisted, -1 - index)
        return texts[place] if place < len(texts) else ""

    def then(self, token: int | str) -> "History":
        """With one more token, and the same state. Give its text if this position does not list it."""
        if not isinstance(token, str):
            return replace(self, indices=(*self.indices, int(token)))
        unlisted = self.unlisted if token in self.unlisted else (*self.unlisted, token)
        return replace(self, indices=(*self.indices, -1 - unlisted.index(token)), unlisted=unlisted)

    def among(self, tokens: Sequence[str], stops: frozenset[int] = frozenset()) -> "History":
        """The same history at a position that lists these tokens. Between two lists they match by text."""
        if tokens is self.tokens:
            return self if stops == self.stops else replace(self, stops=stops)
        texts = [self.text_of(index) for index in self.indices]
        by_text = dict(zip(reversed(tokens), range(len(tokens) - 1, -1, -1), strict=True)) if texts else {}
        unlisted = tuple(dict.fromkeys(text for text in texts if text not in by_text))
        by_text |= {text: -1 - place for place, text in enumerate(unlisted)}
        indices = tuple(by_text[text] for text in texts)
        return replace(self, indices=indices, tokens=tokens, stops=stops, unlisted=unlisted)
