"""The files that llama-perplexity writes with --kl-divergence-base."""

import io
import math
import struct
from collections.abc import Iterator
from os.path import basename
from typing import IO

import numpy as np
from numpy.typing import NDArray

from logitlab.readers.common.input_file import InputFile
from logitlab.readers.common.raw import RawPosition, RawSource
from logitlab.readers.common.vocab import name_tokens
from logitlab.storage import limits
from logitlab.text.source import Chosen, Position, Source
from logitlab.text.stream import PositionStream

_HEADER = struct.Struct("<8siii")  # the mark, then the context, the vocabulary's size and the chunks
_SPAN_NATS = 16.0  # codes reach this far below the likeliest token, and anything lower is stored as 0
_LARGEST_CODE = 65535
_LEAST_LEFT_OVER = 1e-5  # rounding hides less mass than this


def recognises(data: bytes) -> bool:
    return data.startswith(b"_logits_") and b"\0" in data[: _HEADER.size]


def read(data: bytes, file: InputFile) -> Source:
    opened = stream(io.BytesIO(data), file)
    values = (opened.count or 0) * len(opened.first.tokens)
    limits.check_count(values, limits.MAX_VALUES, "values", file.name)
    return Source(opened.name, tuple(opened), "llama-perplexity KL file, read as logprobs", opened.notes)


def stream(source: IO[bytes], file: InputFile) -> PositionStream:
    size = source.seek(0, io.SEEK_END)
    source.seek(0)
    _, context, width, chunks = _HEADER.unpack(source.read(_HEADER.size).ljust(_HEADER.size, b"\0"))
    scored = context - 1 - context // 2  # the first half of each chunk is only context
    row_bytes = 8 + 2 * (width + width % 2)
    if min(scored, width, chunks) < 1 or size != _HEADER.size + chunks * (4 * context + scored * row_bytes):
        raise file.error(
            "this KL file is cut off or damaged: its size does not fit its header",
            "Let llama-perplexity --kl-divergence-base run to its end",
        )
    limits.check_count(width, limits.MAX_TOKENS, "tokens", file.name)
    ids = np.frombuffer(source.read(4 * chunks * context), "<i4").reshape(chunks, context)
    if ids.min() < 0 or ids.max() >= width:
        raise file.error("this KL file is damaged: a token is beyond its vocabulary", "Write it again")
    named = RawSource("", [RawPosition(np.empty(width, np.bool))])
    name_tokens(named, file)
    tokens = named.positions[0].tokens or ()

    def positions() -> Iterator[Position]:
        for chunk in ids:
            text = chunk.tolist()
            prompt_ids = tuple(text[:-scored])
            prompt = "".join(tokens[index] for index in prompt_ids) if file.options.vocab else ""
            for at, index in enumerate(text[-scored:]):
                file.progress("Reading", source.tell() / size)
                yield Position(
                    tokens,
                    _logprobs(source.read(row_bytes), width, file),
                    "logprobs",
                    chosen=Chosen(tokens[index], index),
                    prompt="" if at else prompt,
                    prompt_ids=() if at else prompt_ids,
                    starts_text=not at,
                )

    return PositionStream(basename(file.name), positions(), chunks * scored, tuple(named.notes))


def _logprobs(row: bytes, width: int, file: InputFile) -> NDArray[np.float32]:
    scale, floor = struct.unpack_from("<ff", row)
    if not (0 <= scale < 1 and -1e3 < floor < 1):
        raise file.error("this KL file holds NaN, or is damaged", "Check the model, and write the file again")
    codes = np.frombuffer(row, "<u2", width, 8)
    logprobs: NDArray[np.float32] = codes * np.float32(scale) + np.float32(floor)
    if scale * _LARGEST_CODE > _SPAN_NATS - 0.01 and (count := np.count_nonzero(below := codes == 0)):
        # At the floor itself, a large vocabulary would hold too much. They share what the others leave.
        left_over = 1 - (float(np.exp(logprobs).sum()) - count * math.exp(floor))
        logprobs -= below * np.float32(max(floor - math.log(max(left_over, _LEAST_LEFT_OVER) / count), 0.0))
    return logprobs
