"""Positions and vocabularies as JSON values. Captures and saved experiments both store these."""

import zipfile
import zlib
from collections.abc import Sequence
from typing import Any, NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray

from logitlab.text.source import Chosen, Position, Values

_NONE = type(None)
# What reading a damaged file can raise. zipfile's RuntimeError is an encrypted or unknown compression.
DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError),
    *(LookupError, TypeError, ValueError, AttributeError, OverflowError, MemoryError),
)


def typed(fields: dict[str, Any], key: str, *kinds: type) -> Any:
    if type(fields[key]) not in kinds:
        raise ValueError(f"{key} has the wrong type")
    return fields[key]


def indices_in(given: Any, size: int) -> tuple[int, ...]:
    if not all(type(index) is int and 0 <= index < size for index in given):
        raise ValueError("it holds an index or a count that is out of range")
    return tuple(given)


class Vocabulary(NamedTuple):
    tokens: Sequence[str]
    pieces: Sequence[bytes | None] | None
    token_ids: Sequence[int] | None

    @classmethod
    def of(cls, position: Position) -> "Vocabulary":
        return cls(position.tokens, position.pieces, position.token_ids)

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> "Vocabulary":
        tokens = tuple(typed(record, "tokens", list))
        token_ids = None if record["ids"] is None else indices_in(record["ids"], 2**63)
        if set(map(type, tokens)) != {str} or (token_ids is not None and len(token_ids) != len(tokens)):
            raise ValueError("its vocabulary is not a list of tokens")
        pieces: list[bytes | None] = [None] * len(tokens)
        for index, piece in record["pieces"].items():
            pieces[int(index)] = bytes.fromhex(piece)
        return cls(tokens, tuple(pieces) if record["pieces"] else None, token_ids)

    def record(self) -> dict[str, Any]:
        return {
            "tokens": list(self.tokens),
            "pieces": {i: piece.hex() for i, piece in enumerate(self.pieces or ()) if piece is not None},
            "ids": None if self.token_ids is None else list(map(int, self.token_ids)),
        }

    def select(self, columns: Sequence[int]) -> "Vocabulary":
        return Vocabulary._make(None if part is None else tuple(part[i] for i in columns) for part in self)


def position_record(position: Position) -> dict[str, object]:
    """All but its vocabulary and logits."""
    chosen = position.chosen
    return {
        "prompt": position.prompt,
        "prompt_ids": list(map(int, position.prompt_ids)),
        "values": position.values,
        "covered": position.covered,
        "starts_text": position.starts_text,
        "alternatives": position.alternatives,
        "stops": sorted(map(int, position.stops)),
        "chosen": chosen and vars(chosen) | {"piece": None if chosen.piece is None else chosen.piece.hex()},
    }


def read_position(
    fields: dict[str, Any], logits: NDArray[np.floating[Any]], vocabulary: Vocabulary
) -> Position:
    covered = typed(fields, "covered", float, int, _NONE)
    if fields["values"] not in get_args(Values) or not 0 <= (covered or 0) < 1.01:
        raise ValueError("it does not say what its values are")
    return Position(
        vocabulary.tokens,
        logits,
        fields["values"],
        covered,
        chosen=None if fields["chosen"] is None else _read_chosen(fields["chosen"], len(logits)),
        prompt=typed(fields, "prompt", str),
        prompt_ids=indices_in(fields["prompt_ids"], len(logits)),
        starts_text=typed(fields, "starts_text", bool),
        pieces=vocabulary.pieces,
        token_ids=vocabulary.token_ids,
        stops=frozenset(indices_in(fields["stops"], len(logits))),
        alternatives=typed(fields, "alternatives", bool),
    )


def _read_chosen(fields: dict[str, Any], size: int) -> Chosen:
    return Chosen(
        typed(fields, "token", str),
        None if fields["index"] is None else indices_in([fields["index"]], size)[0],
        typed(fields, "logprob", float, int, _NONE),
        None if fields["piece"] is None else bytes.fromhex(fields["piece"]),
        typed(fields, "token_id", int, _NONE),
    )
