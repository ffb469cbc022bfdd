"""Files that are read a position at a time, so that their size has no limit: .npy, captures and KL files."""

import math
import os
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from logitlab.readers.binary import arrays, kl_files
from logitlab.readers.binary.arrays import DAMAGE, ZIP
from logitlab.readers.common.input_file import InputFile
from logitlab.readers.common.meaning import interpret
from logitlab.readers.common.raw import RawPosition, RawSource
from logitlab.readers.options import ReadOptions
from logitlab.text.source import Position
from logitlab.text.stream import PositionStream

_VALUES_TO_JUDGE_BY = 1_000_000  # what the numbers mean is decided from the first rows


@contextmanager
def open_stream(path: str, options: ReadOptions) -> Iterator[PositionStream | None]:
    """None for anything else, which is read whole."""
    if not (os.path.isfile(path := os.path.expanduser(path)) and os.access(path, os.R_OK)):
        yield None  # the usual reader names the cause
        return
    with open(path, "rb") as source:
        yield _stream(source, InputFile(os.path.basename(path), options))


def _stream(source: IO[bytes], file: InputFile) -> PositionStream | None:
    head = source.read(32)
    source.seek(0)
    if kl_files.recognises(head):
        return kl_files.stream(source, file)
    if head.startswith(arrays.NPY):
        return _array(source, file)
    is_capture = False
    with suppress(*DAMAGE):
        is_capture = head.startswith(ZIP) and "logitlab.npy" in zipfile.ZipFile(source).namelist()
    if not is_capture:
        return None
    from logitlab.storage.capture import stream_capture

    about, positions = stream_capture(source, file.name)
    return PositionStream(file.name, positions, len(about.positions))


def _array(source: IO[bytes], file: InputFile) -> PositionStream | None:
    with arrays.reporting_damage(file):
        shape, fortran, dtype = arrays.read_header(source, file)
        if fortran:
            return None
        count, width = arrays.rows_and_width(shape, dtype, file)
        left = os.fstat(source.fileno()).st_size - source.tell()
        if min(count, width) < 1 or math.prod(shape) * dtype.itemsize > left:
            raise EOFError("it is shorter than its header says")

    def next_row() -> NDArray[Any]:
        return arrays.as_floats(np.frombuffer(source.read(width * dtype.itemsize), dtype))

    judged = min(count, math.ceil(_VALUES_TO_JUDGE_BY / width))
    first_rows = [RawPosition(next_row()) for _ in range(judged)]
    start = interpret(RawSource("", first_rows, tokens_may_repeat=True), file)
    first = start.positions[0]
    settled = replace(file, options=file.options._replace(values=first.values, vocab=None))

    def positions() -> Iterator[Position]:
        yield from start.positions
        for at in range(judged, count):
            raw = RawSource("", [RawPosition(next_row(), first.tokens)], tokens_may_repeat=True)
            yield from interpret(raw, settled.at_position(at)).positions

    return PositionStream(file.name, positions(), count, start.notes)
