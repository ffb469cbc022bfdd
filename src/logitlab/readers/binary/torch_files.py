"""Tensors that `torch.save` wrote. Only weights are loaded, so no code in the file is ever run."""

import io
import pickle
import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from logitlab.readers.binary.archives import check_unpacked_size, member_sizes
from logitlab.readers.binary.arrays import from_arrays
from logitlab.readers.common.input_file import InputFile
from logitlab.readers.common.raw import RawSource, brief
from logitlab.storage import limits

_SAVE = "Save the tensor alone, or with numpy.save(path, logits.float().numpy())"
_SAFE_FROM = "2.10"  # earlier versions could be made to run code even when loading only weights


def recognises(data: bytes) -> bool:
    return any(name.endswith("/data.pkl") for name in member_sizes(data))


def read(data: bytes, file: InputFile) -> RawSource:
    check_unpacked_size(data, limits.MAX_BYTES, file)
    try:
        import torch
    except ImportError:
        raise file.error(
            "this is a PyTorch file, which needs torch", f"Run: pip install torch. {_SAVE}"
        ) from None
    if torch.__version__ < _SAFE_FROM:
        raise file.error(f"a PyTorch file is read only with torch {_SAFE_FROM} or later", _SAVE)
    try:
        with warnings.catch_warnings(action="ignore"):
            saved = torch.load(io.BytesIO(data), map_location="cpu", weights_only=True)
    except pickle.UnpicklingError:
        raise file.error("this PyTorch file holds pickled objects, which are never run", _SAVE) from None
    except Exception as error:  # torch has no error family of its own
        raise file.damaged("PyTorch file", error, _SAVE) from None

    def array(value: Any) -> NDArray[Any]:
        if isinstance(value, torch.Tensor):
            limits.check_count(value.numel(), limits.MAX_VALUES, "values", file.name)
            narrow = value.is_floating_point() and value.element_size() < 4
            return np.asarray((value.float() if narrow else value).detach().numpy())
        if isinstance(value, list | tuple) and value and isinstance(value[0], torch.Tensor):
            limits.check_count(len(value) * value[0].numel(), limits.MAX_VALUES, "values", file.name)
            return np.stack([array(each) for each in value])  # the scores of `generate`, one for each step
        is_plain = isinstance(value, list | tuple) and all(
            isinstance(each, str | int | float) for each in value
        )
        return np.array(value if is_plain else None)

    try:
        named = saved if isinstance(saved, Mapping) else {"": saved}
        arrays = {str(name): array(value) for name, value in named.items()}
    except (TypeError, RuntimeError, ValueError) as error:
        raise file.error(f"its tensors cannot be read ({brief(str(error), 80)})", _SAVE) from None
    return from_arrays("PyTorch tensor", arrays, file)
