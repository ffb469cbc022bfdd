"""Which token of one position is which token of another."""

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from logitlab.core.candidates import Ints
from logitlab.errors import LogitlabError
from logitlab.text.source import Position

ONE_TOKENIZER = 0.9  # of the smaller vocabulary must be shared; fine-tuning adds only a few tokens


@dataclass(frozen=True)
class Shared:
    """Token `first[i]` of the first position is token `second[i]` of the second."""

    first: Ints
    second: Ints


def is_unnamed(position: Position) -> bool:
    """Whether its tokens are only numbered, as those of a bare array are."""
    tokens, ids = position.tokens, position.token_ids
    return all(
        tokens[at] == str(at if ids is None else ids[at]) for at in (0, len(tokens) // 2, -1 % len(tokens))
    )


def shared_tokens(first: Position, second: Position) -> Shared | None:
    """None where every index means the same token in both. Two different tokenizers are refused."""
    if first.tokens is second.tokens or tuple(first.tokens) == tuple(second.tokens):
        return None
    sizes = len(first.tokens), len(second.tokens)
    by_number = is_unnamed(first) or is_unnamed(second)
    if by_number and first.token_ids is None and second.token_ids is None and not _is_list(first, second):
        if sizes[0] == sizes[1]:
            return None
        raise LogitlabError(
            f"the vocabularies differ in size, {sizes[0]:,} against {sizes[1]:,}, and tokens have no names",
            hint="If one is only padded, name the tokens with --vocab; two tokenizers cannot be compared",
        )
    if by_number and _is_list(first, second):
        raise LogitlabError(
            "one side names its tokens by text and the other by number", hint="Name both, with --vocab"
        )
    places = {key: index for index, key in enumerate(_keys(second, by_number))}
    pairs = [(index, places[key]) for index, key in enumerate(_keys(first, by_number)) if key in places]
    if not first.is_slice and not second.is_slice and len(pairs) < ONE_TOKENIZER * min(sizes):
        raise LogitlabError(
            f"the vocabularies differ: of {sizes[0]:,} and {sizes[1]:,} tokens, {len(pairs):,} are in both",
            hint="Two tokenizers share no next token; compare the text's probability with `logitlab score`",
        )
    return Shared(*np.array(pairs, np.int64).reshape(-1, 2).T)


def _is_list(*positions: Position) -> bool:
    """Whether one is a top list with no ids, whose indices say nothing about the vocabulary."""
    return any(each.is_slice and each.token_ids is None and not is_unnamed(each) for each in positions)


def _keys(position: Position, by_number: bool) -> Sequence[Hashable]:
    if by_number:
        return position.token_ids or range(len(position.tokens))
    pieces = position.pieces or [None] * len(position.tokens)
    seen = Counter[bytes]()  # tokens that look alike are matched in order
    keys = []
    for token, piece in zip(position.tokens, pieces, strict=True):
        spelled = piece or token.encode(errors="surrogatepass")
        seen[spelled] += 1
        keys.append((spelled, seen[spelled]))
    return keys


def logits_beside(first: Position, second: Position) -> NDArray[np.floating[Any]]:
    """The second's logits in the order of the first's tokens; -inf for a token that it does not list."""
    shared = shared_tokens(first, second)
    if shared is None:
        return second.logits
    logits = np.full(len(first.tokens), -np.inf)
    logits[shared.first] = second.logits[shared.second]
    return logits
