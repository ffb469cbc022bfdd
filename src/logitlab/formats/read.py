"""Any file or paste to a `Source`. The content decides how it is read, never the extension."""

from logitlab.core.progress import Progress, silent
from logitlab.core.source import Source
from logitlab.errors import LogitlabError
from logitlab.formats.arrays import NPY, ZIP, read_arrays
from logitlab.formats.files import decode
from logitlab.formats.json_text import parse_json
from logitlab.formats.options import DEFAULTS, ReadOptions
from logitlab.formats.replies import read_reply

__all__ = ["ReadOptions", "is_binary", "read_data", "read_text"]


def is_binary(data: bytes) -> bool:
    return data.startswith((NPY, ZIP))


def read_data(data: bytes, name: str, options: ReadOptions = DEFAULTS, progress: Progress = silent) -> Source:
    if is_binary(data):
        return read_arrays(data, name, options, progress)
    return read_text(decode(data, name, options.encoding), name, options, progress)


def read_text(text: str, name: str, options: ReadOptions = DEFAULTS, progress: Progress = silent) -> Source:
    if not text.strip():
        raise LogitlabError("the file is empty", where=name)
    return read_reply(parse_json(text, name, progress), name, options, progress)
