"""Zip archives, which captures, .npz files, workbooks and PyTorch files all are."""

import io
import zipfile
import zlib
from tokenize import TokenError

from logitlab.readers.common.input_file import InputFile
from logitlab.storage import limits

ZIP = b"PK\x03\x04"
# What zipfile and NumPy raise for damaged bytes.
DAMAGE = (
    *(ValueError, OSError, EOFError, RuntimeError, SyntaxError, TypeError, OverflowError, LookupError),
    *(TokenError, zipfile.BadZipFile, zlib.error),
)


def member_sizes(data: bytes) -> dict[str, int]:
    """Unpacked sizes by name; empty for anything but a whole archive."""
    if not data.startswith(ZIP):
        return {}
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            return {member.filename: member.file_size for member in archive.infolist()}
    except DAMAGE:
        return {}


def check_unpacked_size(data: bytes, limit: int, file: InputFile) -> None:
    limits.check_size(sum(member_sizes(data).values()), limit, file.name)
