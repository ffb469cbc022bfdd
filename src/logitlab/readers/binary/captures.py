"""logitlab's own captures."""

from logitlab.readers.binary.archives import member_sizes
from logitlab.readers.common.input_file import InputFile
from logitlab.text.source import Source


def recognises(data: bytes) -> bool:
    return bool({"logitlab", "logitlab.npy"} & member_sizes(data).keys())


def read(data: bytes, file: InputFile) -> Source:
    from logitlab.storage.capture import read_capture

    return read_capture(data, file.name)
