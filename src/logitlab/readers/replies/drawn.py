"""The tokens that a reply's logprobs name, checked against the text that the reply gives.

mlx-lm's chat replies name the first alternative at each position, whichever token was drawn.
"""

from collections.abc import Sequence
from dataclasses import replace

from logitlab.readers.common.raw import RawPosition, brief
from logitlab.readers.common.vocab import spelling_of
from logitlab.text.source import Chosen

_LONGEST_TOKEN = 24
_BEAM = 100

_Path = tuple["_Path", int | None, str] | None  # the path so far, a listed token's index or None, its text


def unspell(positions: Sequence[RawPosition]) -> None:
    """Some servers leave tokens as the tokenizer spells them, as in `Ġthe`."""
    some = positions[:50]
    as_text = spelling_of([token for position in some for token in (position.tokens or ())[:50]])
    if as_text is str or any(position.pieces for position in some):
        return
    for position in positions:
        position.tokens = position.tokens and tuple(map(as_text, position.tokens))
        if position.chosen:
            position.chosen = replace(position.chosen, token=as_text(position.chosen.token))


def check_against_text(positions: Sequence[RawPosition], text: str, has_bytes: bool) -> str | None:
    """A note if they disagree. Where the logprobs only repeat their first alternatives, the text wins."""
    taken = [position.chosen for position in positions if position.chosen]
    if not text.strip() or len(taken) < len(positions) or any(p.tokens is None for p in positions):
        return None
    spelled = "".join(chosen.token for chosen in taken)
    if any(chosen.piece for chosen in taken) or "\ufffd" in spelled + text or "token_id:" in spelled:
        return None
    # The logprobs may also cover thinking, a stop string and an end mark, which the text leaves out.
    if text.strip() == spelled.strip() or (len(taken) > 1 and text.strip() in spelled):
        return None
    disagree = (
        f"The reply's text, {brief(text, 30)}, and its logprobs' tokens, {brief(spelled, 30)}, disagree"
    )
    only_first = all(p.alternatives for p in positions) and all(chosen.index == 0 for chosen in taken)
    if only_first and (len(taken) == 1 or not has_bytes):
        for position, (index, token) in zip(positions, _split(text, positions), strict=True):
            position.chosen = Chosen(token) if index is None else _listed(position, index)
        return f"{disagree}. The text was trusted, and matched to the listed alternatives."
    # A server may leave out the entries of some tokens, or take markup out of the text.
    if _is_within(spelled, text) or _is_within(text, spelled):
        return None
    return f"{disagree}. The figures are for the tokens."


def _is_within(short: str, long: str) -> bool:
    remaining = iter(long)
    return all(character in remaining for character in short if character.isascii() and character.isalnum())


def _listed(position: RawPosition, index: int) -> Chosen:
    token_id = position.ids[index] if position.ids else None
    return Chosen((position.tokens or ())[index], index, float(position.numbers[index]), None, token_id)


def _split(text: str, positions: Sequence[RawPosition]) -> list[tuple[int | None, str]]:
    """The text cut into one piece a position, with as many of them as possible among the listed tokens."""
    paths: dict[int, tuple[float, _Path]] = {0: (0.0, None)}  # by how much text they have used
    for at, position in enumerate(positions):
        longer: dict[int, tuple[float, _Path]] = {}
        for start, (misses, path) in paths.items():
            moves: list[tuple[float, int | None, str]] = []
            for index, token in enumerate(position.tokens or ()):
                if text.startswith(token, start):
                    moves.append((0.0, index, token))
                elif at == 0 and token.strip() and text.startswith(token.lstrip()):
                    moves.append((0.1, index, token.lstrip()))  # servers trim the start of a reply
            moves += [(1.0, None, text[start : start + length]) for length in range(_LONGEST_TOKEN + 1)]
            if at == len(positions) - 1:
                moves = [move for move in moves if start + len(move[2]) == len(text)]
                moves = moves or [(2.0, None, text[start:])]
            for miss, which, piece in moves:
                end = start + len(piece)
                if end not in longer or misses + miss < longer[end][0]:
                    longer[end] = (misses + miss, (path, which, piece))
        paths = dict(sorted(longer.items(), key=lambda item: item[1][0])[:_BEAM])
    pieces, path = [], paths[len(text)][1]
    while path:
        path, which, piece = path
        pieces.append((which, piece))
    return pieces[::-1]
