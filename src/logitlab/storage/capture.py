"""Captures: logits with their vocabulary and prompts in one .npz. docs/models.md describes the members."""

import io
import json
import math
import shutil
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import chain, islice
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any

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


def capture_blocks(name: str, positions: Iterable[Position], folder: Path) -> Iterator[bytes]:
    """A capture of any length, in blocks. Whole vocabularies wait on disk, in `folder`, and not in memory."""
    rest = iter(positions)
    start = list(islice(rest, 2))
    if start[0].is_slice or start[0].tokens is not start[-1].tokens:
        yield capture_bytes(Source(name, (*start, *rest)))
        return
    with TemporaryFile(dir=folder) as rows, TemporaryFile(dir=folder) as packed:
        records = []
        for position in chain(start, rest):
            if position.tokens is not start[0].tokens:
                raise LogitlabError("the model's vocabulary changed within the text", where=name)
            rows.write(position.logits.astype("<f4").tobytes())
            records.append(CapturedPosition(**position_fields(position), columns=None))
        members = {
            "logitlab": About(VERSION, name, False, records),
            "vocabulary": Vocabulary.of(start[0]).record(),
        }
        # Packing logits takes a minute for each gigabyte and saves less than a tenth.
        with zipfile.ZipFile(packed, "w") as archive:
            for key, value in members.items():
                with archive.open(f"{key}.npy", "w") as member:
                    np.lib.format.write_array(member, _packed(value))
            with archive.open("logits.npy", "w", force_zip64=True) as member:
                shape = len(records), len(start[0].tokens)
                np.lib.format.write_array_header_1_0(
                    member, {"descr": "<f4", "fortran_order": False, "shape": shape}
                )
                rows.seek(0)
                shutil.copyfileobj(rows, member)
        rows.truncate(0)
        packed.seek(0)
        yield from iter(partial(packed.read, 1 << 22), b"")


def read_capture(data: bytes, name: str) -> Source:
    about, rows = stream_capture(io.BytesIO(data), name, MAX_UNPACKED_BYTES)
    positions = tuple(rows)
    reading = f"capture of {about.model}, read as {positions[0].values}"
    return Source(name, positions, reading, processed=about.processed)


def stream_capture(file: IO[bytes], name: str, limit: float = math.inf) -> tuple[About, Iterator[Position]]:
    """Each position is unpacked when it is asked for."""
    with _reading(name):
        archive = zipfile.ZipFile(file)
        stored = _json_member(archive, "logitlab")
        version_of(stored, VERSION, "capture")
        about = convert(stored, About, "capture")
        record = convert(_json_member(archive, "vocabulary"), VocabularyRecord, "capture")
        vocabulary = Vocabulary.from_record(record)
        logits = _member(archive, "logits", limit)
        is_short = np.lib.format.read_magic(logits) == (1, 0)
        read_header = np.lib.format.read_array_header_1_0 if is_short else np.lib.format.read_array_header_2_0
        shape, by_column, dtype = read_header(logits)
        if shape != (len(about.positions), len(vocabulary.tokens)) or not all(shape) or by_column:
            raise ValueError("its logits do not match its vocabulary and positions")
        if dtype.kind != "f" or dtype.itemsize != 4:
            raise ValueError("its logits are not float32")

    def positions() -> Iterator[Position]:
        for record in about.positions:
            with _reading(name):
                row = np.frombuffer(logits.read(4 * shape[1]), dtype, shape[1]).astype(np.float32, copy=False)
                position = _read_position(record, row, vocabulary)
            yield position

    return about, positions()


@contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except LogitlabError as error:
        raise error.at(name) from None
    except _DAMAGE as error:
        raise damaged("capture", error).at(name) from None


def _member(archive: zipfile.ZipFile, key: str, limit: float) -> IO[bytes]:
    # zipfile never unpacks more than the size that the directory states, so that size is a true bound.
    if archive.getinfo(f"{key}.npy").file_size > limit:
        raise LogitlabError(f"this capture's {key} member unpacks to more than {limit / 2**20:,.0f} MB")
    return archive.open(f"{key}.npy")


def _json_member(archive: zipfile.ZipFile, key: str) -> Any:
    with _member(archive, key, MAX_JSON_BYTES) as member:
        return json.loads(np.lib.format.read_array(member, allow_pickle=False).tobytes())


def _read_position(record: CapturedPosition, logits: NDArray[np.float32], vocabulary: Vocabulary) -> Position:
    if record.columns is not None:
        check_indices(record.columns, len(logits))
        logits, vocabulary = logits[record.columns], vocabulary.select(record.columns)
    return read_position(record, logits, vocabulary)
