"""Where a reply lacks the entries of tokens that were drawn. Each of those used a random number too."""

from collections.abc import Sequence

from logitlab.text.source import Position


def gaps_by_ids(positions: Sequence[Position], ids: Sequence[int]) -> dict[int, int | None] | None:
    """From the id of every token drawn; None if the entries are not among them."""
    gaps: dict[int, int | None] = {}
    start = 0
    for at, position in enumerate(positions):
        # The first piece of a character can have the same id as its last.
        earliest = start + 1 if _is_joined(position) else start
        try:
            found = ids.index(position.chosen and position.chosen.token_id, earliest)
        except ValueError:
            return None
        if found > start:
            gaps[at] = found - start
        start = found + 1
    return gaps


def gaps_by_text(positions: Sequence[Position]) -> dict[int, int | None]:
    """Before each entry that may join several tokens into one character."""
    return {
        at: None
        for at, position in enumerate(positions)
        if _is_joined(position)
        or (position.chosen and position.chosen.index is None and not position.chosen.token.isascii())
    }


def _is_joined(position: Position) -> bool:
    """Such an entry has the id of the character's last piece, and the text of all its pieces."""
    chosen = position.chosen
    if chosen is None or chosen.index is None:
        return False
    return chosen.token != position.tokens[chosen.index] and not chosen.token.isascii()
