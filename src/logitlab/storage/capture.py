"""Captures: logits with their vocabulary and prompts in one .npz. docs/models.md describes the members."""

import io
import json
import zipfile
import zlib
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from msgspec import Struct, to_builtins
from numpy.typing import NDArray

from logitlab.errors import LogitlabError
from logitlab.storage.records import (
    PositionRecord,
    Vocabulary,
    VocabularyRecord,
    position_fields,
    read_position,
)
from logitlab.storage.schema import Index, check_indices, convert, damaged, version_of
from logitlab.text.source import Chosen, Position, Source

VERSION = 1
MAX_UNPACKED_BYTES = 2**30
MAX_JSON_BYTES = 2**26
# What unpacking a damaged file can raise. zipfile's RuntimeError is an encrypted or unknown compression.
_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError),
    *(LookupError, TypeError, ValueError, OverflowError, MemoryError),
)


class CapturedPosition(PositionRecord):
    columns: list[Index] | None  # its own tokens among the vocabulary's, where positions list different ones


class About(Struct):
    version: int
    model: str
    processed: bool
    positions: list[CapturedPosition]


def capture_bytes(source: Source) -> bytes:
    vocabulary, columns = _shared_vocabulary(source.positions)
    logits = np.full((len(source.positions), len(vocabulary.tokens)), np.nan, np.float32)
    if logits.nbytes > MAX_UNPACKED_BYTES - 2 * MAX_JSON_BYTES:
        raise LogitlabError("these logits are too many for one capture", hint="Capture fewer prompts a file")
    for row, position, listed in zip(logits, source.positions, columns, strict=True):
        row[slice(None) if listed is None else listed] = position.logits
    records = [
        CapturedPosition(**position_fields(position), columns=listed)
        for position, listed in zip(source.positions, columns, strict=True)
    ]
    about = About(VERSION, source.name, source.processed, records)
    out = io.BytesIO()
    np.savez_compressed(out, logitlab=_packed(about), vocabulary=_packed(vocabulary.record()), logits=logits)
    return out.getvalue()


def _packed(value: object) -> NDArray[np.uint8]:
    return np.frombuffer(json.dumps(to_builtins(value), separators=(",", ":")).encode(), np.uint8)


def _shared_vocabulary(positions: Sequence[Position]) -> tuple[Vocabulary, Sequence[list[int] | None]]:
    """One vocabulary, and each position's columns in it where positions list different tokens."""
    first = positions[0]
    if all(position.tokens is first.tokens for position in positions):
        return Vocabulary.of(first), [None] * len(positions)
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
    return Vocabulary([key.token for key in keys], [key.piece for key in keys], token_ids), columns


def read_capture(data: bytes, name: str) -> Source:
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            stored = json.loads(_member(archive, "logitlab", MAX_JSON_BYTES).tobytes())
            version_of(stored, VERSION, "capture")
            about = convert(stored, About, "capture")
            stored = json.loads(_member(archive, "vocabulary", MAX_JSON_BYTES).tobytes())
            vocabulary = Vocabulary.from_record(convert(stored, VocabularyRecord, "capture"))
            logits = _member(archive, "logits", MAX_UNPACKED_BYTES)
        if logits.shape != (len(about.positions), len(vocabulary.tokens)) or not logits.size:
            raise ValueError("its logits do not match its vocabulary and positions")
        rows = logits.astype(np.float32, casting="equiv", copy=False)
        positions = tuple(
            _read_position(record, row, vocabulary) for record, row in zip(about.positions, rows, strict=True)
        )
    except LogitlabError as error:
        raise error.at(name) from None
    except _DAMAGE as error:
        raise damaged("capture", error).at(name) from None
    reading = f"capture of {about.model}, read as {positions[0].values}"
    return Source(name, positions, reading, processed=about.processed)


def _member(archive: zipfile.ZipFile, key: str, limit: int) -> NDArray[Any]:
    # zipfile never unpacks more than the size that the directory states, so that size is a true bound.
    if archive.getinfo(f"{key}.npy").file_size > limit:
        raise LogitlabError(f"this capture's {key} member unpacks to more than {limit >> 20:,} MB")
    with archive.open(f"{key}.npy") as member:
        return np.lib.format.read_array(member, allow_pickle=False)


def _read_position(record: CapturedPosition, logits: NDArray[np.float32], vocabulary: Vocabulary) -> Position:
    if record.columns is not None:
        check_indices(record.columns, len(logits))
        logits, vocabulary = logits[record.columns], vocabulary.select(record.columns)
    return read_position(record, logits, vocabulary)
