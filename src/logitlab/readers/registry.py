"""Every reader, in the order in which they are tried. The content decides, never the file's extension."""

from collections.abc import Callable
from typing import Protocol

from logitlab.readers.binary import (
    arrays,
    captures,
    kl_files,
    parquet_files,
    safetensors_files,
    torch_files,
    unreadable,
    workbooks,
)
from logitlab.readers.common.input_file import InputFile
from logitlab.readers.common.raw import RawSource
from logitlab.readers.structures.reader import read_json, read_python
from logitlab.readers.tables.printouts import read_printout
from logitlab.readers.tables.reader import read_table
from logitlab.text.source import Source


class BinaryReader(Protocol):
    """A module with these two functions."""

    def recognises(self, data: bytes) -> bool: ...

    def read(self, data: bytes, file: InputFile) -> RawSource | Source: ...


TextReader = Callable[[str, InputFile], RawSource | None]  # None for a text that is not its kind

BINARY_READERS: list[BinaryReader] = [
    captures,
    arrays,
    kl_files,
    safetensors_files,
    torch_files,
    parquet_files,
    workbooks,
    unreadable,
]
TEXT_READERS: list[TextReader] = [read_printout, read_json, read_python, read_table]
