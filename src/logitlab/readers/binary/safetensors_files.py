"""Arrays in a .safetensors file."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from logitlab.readers.binary.arrays import from_arrays
from logitlab.readers.common.input_file import InputFile
from logitlab.readers.common.raw import RawSource

_TYPES = {"F64": "<f8", "F32": "<f4", "F16": "<f2", "I64": "<i8", "I32": "<i4", "I16": "<i2", "BOOL": "?"}


def recognises(data: bytes) -> bool:
    """It starts with the length of a JSON header, as eight bytes."""
    return data[4:9] == b"\0\0\0\0{"


def read(data: bytes, file: InputFile) -> RawSource:
    import safetensors

    try:
        tensors = safetensors.deserialize(data)  # type: ignore[no-untyped-call]
    except safetensors.SafetensorError as error:
        raise file.damaged("safetensors file", error) from None
    arrays = {name: _array(tensor, file) for name, tensor in sorted(tensors, key=lambda each: each[0])}
    return from_arrays("safetensors array", arrays, file)


def _array(tensor: dict[str, Any], file: InputFile) -> NDArray[Any]:
    if tensor["dtype"] == "BF16":  # NumPy lacks this type, which is the upper half of a float32
        upper = np.frombuffer(tensor["data"], "<u2").astype(np.uint32) << 16
        return upper.view(np.float32).reshape(tensor["shape"])
    if tensor["dtype"] not in _TYPES:
        raise file.error(
            f"it holds {tensor['dtype']} values, which are not read", "Save logits.float() alone"
        )
    return np.frombuffer(tensor["data"], _TYPES[tensor["dtype"]]).reshape(tensor["shape"])
