"""Captures: logits with their vocabulary and prompts in one .npz."""

import io
import json
import math
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from logitlab.errors import LogitlabError
from logitlab.storage.records import (
    PositionRecord,
    Vocabulary,
    VocabularyRecord,
    position_fields,
    read_position,
)
from logitlab.storage.schema import Index, as_json, check_indices, convert, damaged, version_of
from logitlab.text.source import Chosen, Position, Source

VERSION = 1
MAX_UNPACKED_BYTES = 2**30
MAX_JSON_BYTES = 2**26
# What unpacking a damaged file can raise. zipfile's RuntimeError is an encrypted or unknown compression.
_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError),
    *(LookupError, TypeError, ValueError, OverflowError, MemoryError),
)


class CapturedPosition(PositionRecord, kw_only=True):
    columns: list[Index] | None  # its own tokens among the vocabulary's, where positions list different ones


class About(Struct):
    version: int
    model: str
    processed: bool
    positions: list[CapturedPosition]
    mode: str = ""  # in words, such as "chat"


def capture_blocks(
    name: str,
    positions: Iterable[Position],
    folder: Path | None = None,
    processed: bool = False,
    mode: str = "",
) -> Iterator[bytes]:
    """A capture of any length, in blocks. The logits wait on disk, in `folder`, and not in memory."""
    with TemporaryFile(dir=folder) as rows, TemporaryFile(dir=folder) as packed:
        records, lists = [], []
        for position in positions:
            rows.write(position.logits.astype("<f4").tobytes())
            records.append(CapturedPosition(**position_fields(position), columns=None))
            lists.append(Vocabulary.of(position))
        is_shared = all(each.tokens is lists[0].tokens for each in lists)
        vocabulary = lists[0] if is_shared else _merged(lists, records)
        shape = len(records), len(vocabulary.tokens)
        members = {
            "logitlab": About(VERSION, name, processed, records, mode),
            "vocabulary": vocabulary.record(),
        }
        # Packing full rows takes a minute for each gigabyte and saves less than a tenth.
        with zipfile.ZipFile(
            packed, "w", zipfile.ZIP_STORED if is_shared else zipfile.ZIP_DEFLATED
        ) as archive:
            for key, value in members.items():
                with archive.open(f"{key}.npy", "w") as member:
                    np.lib.format.write_array(member, np.frombuffer(as_json(value), np.uint8))
            with archive.open("logits.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array_header_1_0(
                    member, {"descr": "<f4", "fortran_order": False, "shape": shape}
                )
                rows.seek(0)
                for record, own in zip(records, lists, strict=True):
                    row = np.full(shape[1], np.nan, "<f4")
                    row[record.columns or slice(None)] = np.frombuffer(rows.read(4 * len(own.tokens)), "<f4")
                    member.write(row.tobytes())
        rows.truncate(0)
        packed.seek(0)
        yield from iter(partial(packed.read, 1 << 22), b"")


def _merged(lists: Sequence[Vocabulary], records: Sequence[CapturedPosition]) -> Vocabulary:
    """One vocabulary for positions that list different tokens. Each record gets its columns in it."""
    has_ids = all(each.token_ids is not None for each in lists)
    places: dict[tuple[Chosen, int], int] = {}
    for (tokens, pieces, token_ids), record in zip(lists, records, strict=True):
        record.columns, repeats = [], Counter[Chosen]()  # two tokens of one list can look exactly alike
        for index, token in enumerate(tokens):
            token_id = int(token_ids[index]) if has_ids and token_ids is not None else None
            key = Chosen(token, piece=None if pieces is None else pieces[index], token_id=token_id)
            repeats[key] += 1
            record.columns.append(places.setdefault((key, repeats[key]), len(places)))
    if 4 * len(records) * len(places) > MAX_UNPACKED_BYTES:
        raise LogitlabError("these logits are too many for one capture", hint="Capture fewer prompts a file")
    keys = [key for key, _ in places]
    ids = [key.token_id or 0 for key in keys] if has_ids else None
    return Vocabulary([key.token for key in keys], [key.piece for key in keys], ids)


def read_capture(data: bytes, name: str) -> Source:
    about, rows = stream_capture(io.BytesIO(data), name, MAX_UNPACKED_BYTES)
    positions = tuple(rows)
    reading = ", ".join(
        filter(None, (f"capture of {about.model}", about.mode, f"read as {positions[0].values}"))
    )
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
        np.lib.format.read_magic(logits)
        shape, by_column, dtype = np.lib.format.read_array_header_1_0(logits)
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
