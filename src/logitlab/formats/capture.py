"""Captures: logits with their vocabulary and prompts in one .npz. docs/models.md describes the members."""

import io
import json
import zipfile
import zlib
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray

from logitlab.core.source import Chosen, Position, Source, Values
from logitlab.errors import LogitlabError

VERSION = 1
MAX_UNPACKED_BYTES = 2**30
MAX_JSON_BYTES = 2**26
_NONE = type(None)
# zipfile raises RuntimeError for an encrypted member or an unknown compression.
_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError),
    *(LookupError, TypeError, ValueError, AttributeError, OverflowError, MemoryError),
)


class _Vocabulary(NamedTuple):
    tokens: Sequence[str]
    pieces: Sequence[bytes | None] | None
    token_ids: Sequence[int] | None

    @classmethod
    def of(cls, position: Position) -> "_Vocabulary":
        return cls(position.tokens, position.pieces, position.token_ids)

    def select(self, columns: Sequence[int]) -> "_Vocabulary":
        return _Vocabulary._make(None if part is None else tuple(part[i] for i in columns) for part in self)


def capture_bytes(source: Source) -> bytes:
    vocabulary, columns = _shared_vocabulary(source.positions)
    logits = np.full((len(source.positions), len(vocabulary.tokens)), np.nan, np.float32)
    if logits.nbytes > MAX_UNPACKED_BYTES - 2 * MAX_JSON_BYTES:
        raise LogitlabError("these logits are too many for one capture", hint="Capture fewer prompts a file")
    for row, position, listed in zip(logits, source.positions, columns, strict=True):
        row[slice(None) if listed is None else listed] = position.logits
    about = {
        "version": VERSION,
        "model": source.name,
        "processed": source.processed,
        "positions": list(map(_position_fields, source.positions, columns)),
    }
    words = {
        "tokens": list(vocabulary.tokens),
        "pieces": {i: piece.hex() for i, piece in enumerate(vocabulary.pieces or ()) if piece is not None},
        "ids": None if vocabulary.token_ids is None else list(map(int, vocabulary.token_ids)),
    }
    out = io.BytesIO()
    np.savez_compressed(out, logitlab=_packed(about), vocabulary=_packed(words), logits=logits)
    return out.getvalue()


def _packed(value: object) -> NDArray[np.uint8]:
    return np.frombuffer(json.dumps(value, separators=(",", ":")).encode(), np.uint8)


def _shared_vocabulary(positions: Sequence[Position]) -> tuple[_Vocabulary, Sequence[list[int] | None]]:
    """One vocabulary, and each position's columns in it where positions list different tokens."""
    first = positions[0]
    if all(position.tokens is first.tokens for position in positions):
        return _Vocabulary.of(first), [None] * len(positions)
    has_ids = all(position.token_ids is not None for position in positions)
    places: dict[tuple[Chosen, int], int] = {}
    columns = []
    for position in positions:
        listed, repeats = [], Counter[Chosen]()  # two tokens of one list can look exactly alike
        for index in range(len(position.tokens)):
            one = position.choose(index)
            key = Chosen(one.token, piece=one.piece, token_id=one.token_id if has_ids else None)
            repeats[key] += 1
            listed.append(places.setdefault((key, repeats[key]), len(places)))
        columns.append(listed)
    keys = [key for key, _ in places]
    token_ids = [key.token_id or 0 for key in keys] if has_ids else None
    return _Vocabulary([key.token for key in keys], [key.piece for key in keys], token_ids), columns


def _position_fields(position: Position, columns: list[int] | None) -> dict[str, object]:
    chosen = position.chosen
    return {
        "prompt": position.prompt,
        "prompt_ids": list(map(int, position.prompt_ids)),
        "values": position.values,
        "covered": position.covered,
        "starts_text": position.starts_text,
        "alternatives": position.alternatives,
        "stops": sorted(map(int, position.stops)),
        "columns": columns,
        "chosen": chosen and vars(chosen) | {"piece": None if chosen.piece is None else chosen.piece.hex()},
    }


def read_capture(data: bytes, name: str) -> Source:
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            about = json.loads(_member(archive, "logitlab", MAX_JSON_BYTES).tobytes())
            if (version := _typed(about, "version", int)) > VERSION:
                raise LogitlabError(
                    f"this capture has version {version}, and this logitlab reads up to version {VERSION}",
                    hint="Upgrade logitlab",
                )
            words = json.loads(_member(archive, "vocabulary", MAX_JSON_BYTES).tobytes())
            logits = _member(archive, "logits", MAX_UNPACKED_BYTES)
        if logits.shape != (len(about["positions"]), len(words["tokens"])) or not logits.size:
            raise ValueError("its logits do not match its vocabulary and positions")
        vocabulary, rows = _read_vocabulary(words), logits.astype(np.float32, casting="equiv", copy=False)
        positions = tuple(
            _read_position(fields, row, vocabulary)
            for fields, row in zip(about["positions"], rows, strict=True)
        )
        reading = f"capture of {_typed(about, 'model', str)}, read as {positions[0].values}"
        return Source(name, positions, reading, processed=_typed(about, "processed", bool))
    except LogitlabError as error:
        raise LogitlabError(error.what, where=name, hint=error.hint) from None
    except _DAMAGE as error:
        raise LogitlabError(
            f"this capture is damaged ({str(error)[:120]})", where=name, hint="Copy or capture it again"
        ) from None


def _member(archive: zipfile.ZipFile, key: str, limit: int) -> NDArray[Any]:
    # zipfile never unpacks more than the size that the directory states, so that size is a true bound.
    if archive.getinfo(f"{key}.npy").file_size > limit:
        raise LogitlabError(f"this capture's {key} member unpacks to more than {limit >> 20:,} MB")
    with archive.open(f"{key}.npy") as member:
        return np.lib.format.read_array(member, allow_pickle=False)


def _typed(fields: dict[str, Any], key: str, *kinds: type) -> Any:
    if type(fields[key]) not in kinds:
        raise ValueError(f"{key} has the wrong type")
    return fields[key]


def _indices(given: Any, size: int) -> tuple[int, ...]:
    if not all(type(index) is int and 0 <= index < size for index in given):
        raise ValueError("it names a token outside its vocabulary")
    return tuple(given)


def _read_vocabulary(words: dict[str, Any]) -> _Vocabulary:
    tokens = tuple(_typed(words, "tokens", list))
    token_ids = None if words["ids"] is None else _indices(words["ids"], 2**63)
    if set(map(type, tokens)) != {str} or (token_ids is not None and len(token_ids) != len(tokens)):
        raise ValueError("its vocabulary is not a list of tokens")
    pieces: list[bytes | None] = [None] * len(tokens)
    for index, piece in words["pieces"].items():
        pieces[int(index)] = bytes.fromhex(piece)
    return _Vocabulary(tokens, tuple(pieces) if words["pieces"] else None, token_ids)


def _read_position(fields: dict[str, Any], logits: NDArray[np.float32], vocabulary: _Vocabulary) -> Position:
    if fields["columns"] is not None:
        columns = _indices(fields["columns"], len(logits))
        logits, vocabulary = logits[list(columns)], vocabulary.select(columns)
    covered = _typed(fields, "covered", float, int, _NONE)
    if fields["values"] not in get_args(Values) or not 0 <= (covered or 0) < 1.01:
        raise ValueError("it does not say what its values are")
    return Position(
        vocabulary.tokens,
        logits,
        fields["values"],
        covered,
        chosen=None if fields["chosen"] is None else _read_chosen(fields["chosen"], len(logits)),
        prompt=_typed(fields, "prompt", str),
        prompt_ids=_indices(fields["prompt_ids"], len(logits)),
        starts_text=_typed(fields, "starts_text", bool),
        pieces=vocabulary.pieces,
        token_ids=vocabulary.token_ids,
        stops=frozenset(_indices(fields["stops"], len(logits))),
        alternatives=_typed(fields, "alternatives", bool),
    )


def _read_chosen(fields: dict[str, Any], size: int) -> Chosen:
    return Chosen(
        _typed(fields, "token", str),
        None if fields["index"] is None else _indices([fields["index"]], size)[0],
        _typed(fields, "logprob", float, int, _NONE),
        None if fields["piece"] is None else bytes.fromhex(fields["piece"]),
        _typed(fields, "token_id", int, _NONE),
    )
