"""Whether numbers are logits, logprobs, probabilities or percentages, and the way from each to logits."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import groupby
from typing import Any

import numpy as np
from numpy.typing import NDArray

from logitlab.core.progress import Progress
from logitlab.readers.common.input_file import InputFile
from logitlab.readers.common.raw import RawSource, WrittenAs
from logitlab.readers.options import Ambiguous

Array = NDArray[Any]

_BLOCK_VALUES = 8192  # a row of half this length is a block by itself, and is never copied
SENTINEL = -9999.0  # OpenAI's and vLLM's way to write -inf in JSON
LOWEST_FLOAT32 = -3.38e38  # llama.cpp's way; bfloat16's lowest value is also below this
SHORT_OF_ONE = 0.999  # float32 sums and printed decimals lose this much
OVER_ONE = 1.02  # a table rounded to two places can gain this much
LARGEST_WHOLE_LOGIT = 10  # people type small logits, so a larger whole number may be a percentage or a count

WORDS = {"logits": "logits", "logprobs": "logprobs", "probs": "probabilities", "percent": "percentages"}


class Rows:
    """The numbers of all positions in blocks, so that a million short rows cost few NumPy calls."""

    def __init__(self, rows: Sequence[Array], progress: Progress) -> None:
        self.progress, self._blocks = progress, list[Array]()
        for length, alike in groupby(rows, len):
            run, height = list(alike), max(_BLOCK_VALUES // length, 1)
            parts = (run[at : at + height] for at in range(0, len(run), height))
            self._blocks += [part[0][None] if height == 1 else np.array(part) for part in parts]
        self.highs = self.by_row(lambda block: block.max(1))
        self.lows = self.by_row(lambda block: block.min(1))

    def blocks(self) -> Iterator[Array]:
        for at, block in enumerate(self._blocks):
            self.progress("Checking values", at / len(self._blocks))
            yield block

    def by_row(self, figure: Callable[[Array], Array]) -> Array:
        with np.errstate(over="ignore", invalid="ignore"):
            return np.concatenate(list(map(figure, self.blocks())))

    @cached_property
    def sums(self) -> Array:
        return self.by_row(lambda block: block.sum(1, np.float64))

    @cached_property
    def masses(self) -> Array:
        """What each row adds up to if it holds logprobs."""
        return self.by_row(lambda block: np.exp(np.minimum(block, 50.0), dtype=np.float64).sum(1))

    @property
    def are_whole(self) -> bool:
        return all((block == np.floor(block)).all() for block in self._blocks)


def choose_scale(raw: RawSource, rows: Rows, file: InputFile) -> WrittenAs:
    """Whatever is not plain from the file goes into its notes."""
    scale = file.options.values or raw.scale
    if scale is None:
        scale = _unlabelled_scale(rows, file)
        if scale != "logits":
            raw.notes.append(f"The values were read as {WORDS[scale]}; --values logits changes that.")
        return scale
    if scale == "logprobs" and not file.options.values and rows.highs.max() > 1e-3:
        raw.notes.append("Some logprobs are above 0, so they were read as logits; --values changes that.")
        raw.top_only = True
        return "logits"
    if scale == "probs" and raw.scale == "percent":
        return "percent"
    if scale == "probs" and rows.highs.max() > OVER_ONE and rows.sums.max() <= 100 * OVER_ONE:
        raw.notes.append("Some probabilities are above 1, so all were read as percentages.")
        return "percent"
    return scale


def _unlabelled_scale(rows: Rows, file: InputFile) -> WrittenAs:
    """This is the table of unlabelled values in docs/data.md."""
    highest = rows.highs.max()
    if rows.lows.min() < 0:
        # Logits can be all negative too, but then they hold almost no mass: GPT-2's are near -100.
        return "logprobs" if highest <= 0 and 0.05 <= rows.masses.max() <= 2 - SHORT_OF_ONE else "logits"
    most = rows.sums.max()
    if most <= OVER_ONE and not rows.are_whole:
        if most < 0.5:
            raise _ambiguous("probabilities", file)
        return "probs"
    if rows.sums.min() >= 99.5 and most <= 100.5 and highest < 100:
        return "percent"
    if (highest > LARGEST_WHOLE_LOGIT and rows.are_whole) or (
        highest > 2 * LARGEST_WHOLE_LOGIT and most <= 100 * OVER_ONE
    ):
        raise _ambiguous("percentages" if most <= 100 * OVER_ONE else "counts", file)
    return "logits"


def _ambiguous(shares: str, file: InputFile) -> Ambiguous:
    return Ambiguous(
        f"the values could be {shares} or logits",
        where=file.name,
        hint="Say which with --values probs or --values logits, or with a header such as token,logit",
        choices={
            shares.capitalize(): file.options._replace(values="probs"),
            "Logits": file.options._replace(values="logits"),
        },
    )


def as_logits(block: Array, scale: WrittenAs) -> Array:
    """The rows as logits, which cannot be written to."""
    if scale in ("probs", "percent"):
        with np.errstate(divide="ignore"):
            block = np.log(block.astype(np.float64) / (100 if scale == "percent" else 1))
    elif block.min() <= SENTINEL:
        # Logits can have any offset, so -9999 means -inf only where the highest of its row is far above it.
        marks = (block == SENTINEL) & (block.max(1, keepdims=True) > SENTINEL / 2)
        block = np.where(
            marks | (block <= (SENTINEL if scale == "logprobs" else LOWEST_FLOAT32)), -np.inf, block
        )
    block.flags.writeable = False
    return block
