"""Arrays in .npy and .npz files: one row of values for each position."""

import io
import math
import warnings
import zipfile
import zlib
from tokenize import TokenError
from typing import Any

import numpy as np
from numpy.typing import NDArray

from logitlab.core.progress import Progress, silent
from logitlab.errors import LogitlabError
from logitlab.readers.job import Job
from logitlab.readers.listing import Found, Listing, brief
from logitlab.readers.names import SCALES, role_of
from logitlab.readers.options import ReadOptions
from logitlab.readers.values import interpret
from logitlab.storage import limits
from logitlab.text.source import Source

_DAMAGE = (
    *(ValueError, OSError, EOFError, RuntimeError, SyntaxError, TypeError, OverflowError, LookupError),
    *(TokenError, zipfile.BadZipFile, zlib.error),
)


def rows_of(array: NDArray[Any], name: str) -> list[Listing]:
    """Axes of length 1 are dropped, such as the batch of [1, positions, vocabulary]."""
    if array.dtype.kind not in "fiu":
        raise LogitlabError(
            f"the array holds {array.dtype.name} values, not real numbers",
            where=name,
            hint="Save it as floats, as in logits.float().numpy()",
        )
    if not array.size:
        raise LogitlabError("there are no values", where=name, hint="Give at least one number")
    rows = np.atleast_2d(array.squeeze())
    if rows.ndim > 2:
        raise LogitlabError(
            f"the array has the shape {array.shape}",
            where=name,
            hint="Save one text of the batch, as in logits[0]",
        )
    limits.check_count(len(rows), limits.MAX_POSITIONS, "positions", name)
    limits.check_count(rows.shape[1], limits.MAX_TOKENS, "tokens", name)
    limits.check_count(rows.size, limits.MAX_VALUES, "values", name)
    narrow = array.dtype.kind == "f" and array.itemsize <= 4
    with np.errstate(over="ignore", invalid="ignore"):
        return [Listing(row) for row in np.ascontiguousarray(rows, np.float32 if narrow else np.float64)]


def read_arrays(data: bytes, name: str, options: ReadOptions, progress: Progress = silent) -> Source:
    found = find_arrays(data, Job(name, options, progress))
    if found is None:
        from logitlab.storage.capture import read_capture

        return read_capture(data, name)
    return interpret(found, name, options, progress)


def find_arrays(data: bytes, job: Job) -> Found | None:
    """None for logitlab's own capture, which has its own reader."""
    is_single = data.startswith(np.lib.format.MAGIC_PREFIX)
    try:
        arrays = {"": _load(data, job.name)} if is_single else _members(data, job.name, job.progress)
    except LogitlabError:
        raise
    except _DAMAGE as error:
        raise job.error(
            f"the NumPy file is damaged or cut off ({brief(str(error), 80)})", "Save it again with numpy.save"
        ) from None
    return None if arrays is None else _choose(arrays, job)


def _load(data: bytes, name: str) -> NDArray[Any]:
    """A view of the bytes. Unlike numpy.load, it cannot allocate whatever size a header claims."""
    stream = io.BytesIO(data)
    header = np.lib.format
    read = (
        header.read_array_header_1_0 if header.read_magic(stream) == (1, 0) else header.read_array_header_2_0
    )
    with warnings.catch_warnings(action="ignore"):
        shape, fortran, dtype = read(stream)
    if dtype.hasobject:
        raise LogitlabError(
            "the array holds pickled Python objects, which are never loaded",
            where=name,
            hint="Save plain numbers, as in numpy.save(path, array.astype('float32'))",
        )
    flat = np.frombuffer(data, dtype, math.prod(shape), stream.tell())
    return flat.reshape(shape, order="F" if fortran else "C")


def _members(data: bytes, name: str, progress: Progress) -> dict[str, NDArray[Any]] | None:
    """The arrays of an .npz by name, or None if it is logitlab's own capture."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        limits.check_size(sum(member.file_size for member in archive.infolist()), limits.MAX_BYTES, name)
        members = [member for member in archive.infolist() if member.filename.endswith(".npy")]
        if {"logitlab", "logitlab.npy"} & set(archive.namelist()):
            return None
        if not members:
            raise LogitlabError(
                "this is a zip archive with no NumPy arrays, such as a workbook or a torch.save pickle",
                where=name,
                hint="Save a sheet as CSV, or a tensor with numpy.save(path, logits.float().numpy())",
            )
        arrays = {}
        for at, member in enumerate(members):
            progress("Unpacking", at / len(members))
            with archive.open(member) as stream:
                arrays[member.filename.removesuffix(".npy")] = _load(stream.read(member.file_size), name)
        return arrays


def _choose(arrays: dict[str, NDArray[Any]], job: Job) -> Found:
    keys = [key for role in job.roles for key in arrays if role_of(key) == role]
    keys = (
        keys or [key for key, array in arrays.items() if array.dtype.kind == "f" and array.ndim] or [*arrays]
    )
    key = keys[0]
    found = Found("NumPy array", rows_of(arrays[key], job.name), SCALES.get(role_of(key)))
    used, width = {key}, len(found.listings[0].numbers)
    for other, array in arrays.items():
        if array.dtype.kind in "US" and array.shape == (width,) and len(used) == 1:
            try:
                words = array.tolist()
            except (ValueError, SystemError):  # code points beyond Unicode
                continue
            tokens = tuple(w if isinstance(w, str) else w.decode(errors="backslashreplace") for w in words)
            for listing in found.listings:
                listing.tokens = tokens
            used.add(other)
        elif role_of(other) == "id" and array.dtype.kind in "iu" and array.shape == arrays[key].shape:
            for listing, ids in zip(found.listings, array.reshape(-1, width).tolist(), strict=True):
                listing.ids = ids
            found.top_only = True
            used.add(other)
    if unused := [brief(other) for other in arrays if other not in used]:
        found.notes.append(f"The array {brief(key)} was read, and not {', '.join(unused[:5])}.")
    return found
