"""Captures: logits with their vocabulary and prompts in one .npz. docs/models.md describes the members."""

import io
import json
import zipfile
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from logitlab.errors import LogitlabError
from logitlab.storage.records import DAMAGE, Vocabulary, indices_in, position_record, read_position, typed
from logitlab.text.source import Chosen, Position, Source

VERSION = 1
MAX_UNPACKED_BYTES = 2**30
MAX_JSON_BYTES = 2**26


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
    out = io.BytesIO()
    np.savez_compressed(out, logitlab=_packed(about), vocabulary=_packed(vocabulary.record()), logits=logits)
    return out.getvalue()


def _packed(value: object) -> NDArray[np.uint8]:
    return np.frombuffer(json.dumps(value, separators=(",", ":")).encode(), np.uint8)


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


def _position_fields(position: Position, columns: list[int] | None) -> dict[str, object]:
    return position_record(position) | {"columns": columns}


def read_capture(data: bytes, name: str) -> Source:
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            about = json.loads(_member(archive, "logitlab", MAX_JSON_BYTES).tobytes())
            if (version := typed(about, "version", int)) > VERSION:
                raise LogitlabError(
                    f"this capture has version {version}, and this logitlab reads up to version {VERSION}",
                    hint="Upgrade logitlab",
                )
            words = json.loads(_member(archive, "vocabulary", MAX_JSON_BYTES).tobytes())
            logits = _member(archive, "logits", MAX_UNPACKED_BYTES)
        if logits.shape != (len(about["positions"]), len(words["tokens"])) or not logits.size:
            raise ValueError("its logits do not match its vocabulary and positions")
        vocabulary, rows = (
            Vocabulary.from_record(words),
            logits.astype(np.float32, casting="equiv", copy=False),
        )
        positions = tuple(
            _read_position(fields, row, vocabulary)
            for fields, row in zip(about["positions"], rows, strict=True)
        )
        reading = f"capture of {typed(about, 'model', str)}, read as {positions[0].values}"
        return Source(name, positions, reading, processed=typed(about, "processed", bool))
    except LogitlabError as error:
        raise LogitlabError(error.what, where=name, hint=error.hint) from None
    except DAMAGE as error:
        raise LogitlabError(
            f"this capture is damaged ({str(error)[:120]})", where=name, hint="Copy or capture it again"
        ) from None


def _member(archive: zipfile.ZipFile, key: str, limit: int) -> NDArray[Any]:
    # zipfile never unpacks more than the size that the directory states, so that size is a true bound.
    if archive.getinfo(f"{key}.npy").file_size > limit:
        raise LogitlabError(f"this capture's {key} member unpacks to more than {limit >> 20:,} MB")
    with archive.open(f"{key}.npy") as member:
        return np.lib.format.read_array(member, allow_pickle=False)


def _read_position(fields: dict[str, Any], logits: NDArray[np.float32], vocabulary: Vocabulary) -> Position:
    if fields["columns"] is not None:
        columns = indices_in(fields["columns"], len(logits))
        logits, vocabulary = logits[list(columns)], vocabulary.select(columns)
    return read_position(fields, logits, vocabulary)
