"""Any file or paste to a `Source`. The readers are imported on use, so that the app starts without them."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from logitlab.core.progress import Progress, silent
from logitlab.readers.options import DEFAULTS, ReadOptions
from logitlab.storage import limits
from logitlab.storage.decoding import decode
from logitlab.text.source import Source

__all__ = ["ReadOptions", "is_binary", "read_data", "read_text"]


def is_binary(data: bytes) -> bool:
    """Whether it starts like an .npy file, or like the zip archive that an .npz is."""
    return data.startswith((b"\x93NUMPY", b"PK\x03\x04"))


def read_data(data: bytes, name: str, options: ReadOptions = DEFAULTS, progress: Progress = silent) -> Source:
    if is_binary(data):
        from logitlab.readers.arrays import read_arrays

        return read_arrays(data, name, options, progress)
    limits.check_size(len(data), limits.MAX_TEXT, name)
    text, notes = decode(data, name, options.encoding)
    return read_text(text, name, options, progress, notes)


def read_text(
    text: str,
    name: str,
    options: ReadOptions = DEFAULTS,
    progress: Progress = silent,
    notes: tuple[str, ...] = (),
) -> Source:
    """`notes` are those from decoding the text."""
    from logitlab.readers.job import Job
    from logitlab.readers.recognise import find
    from logitlab.readers.values import interpret

    with _no_cycle_search():
        source = interpret(find(text, Job(name, options, progress)), name, options, progress)
    return replace(source, notes=(*source.notes, *notes))


@contextmanager
def _no_cycle_search() -> Iterator[None]:
    """Parsed data has no cycles, and searching it for them takes half the time and stalls the screen."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()
