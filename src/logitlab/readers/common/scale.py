"""Whether numbers are logits, logprobs, probabilities or percentages, and the way from each to logits."""

import numpy as np

from logitlab.core.candidates import Ints
from logitlab.readers.common.raw import RawSource, WrittenAs
from logitlab.readers.common.rows import Array, Rows
from logitlab.readers.options import ReadOptions

SENTINEL = -9999.0  # OpenAI's and vLLM's way to write -inf in JSON
LOWEST_FLOAT32 = -3.38e38  # llama.cpp's way; bfloat16's lowest value is also below this
SHORT_OF_ONE = 0.999  # float32 sums and printed decimals lose this much
OVER_ONE = 1.02  # a table rounded to two places can gain this much

WORDS = {"logits": "logits", "logprobs": "logprobs", "probs": "probabilities", "percent": "percentages"}


def choose_scale(raw: RawSource, rows: Rows, options: ReadOptions) -> WrittenAs:
    """Whatever is not plain from the file goes into its notes."""
    scale: WrittenAs | None = options.values or raw.scale
    if scale is None:
        scale, rival = _guess(rows, raw.printed)
        if rival:
            raw.notes.append(
                f"The values could be {WORDS[scale]} or {WORDS[rival]} and were read as {WORDS[scale]}; "
                f"--values {rival} changes that."
            )
        return scale
    if scale == "logprobs" and not options.values and rows.highs.max() > 1e-3:
        raw.notes.append("Some logprobs are above 0, so they were read as logits; --values changes that.")
        raw.top_only = True
        return "logits"
    if scale == "probs" and raw.scale == "percent":
        return "percent"
    if scale == "probs" and rows.highs.max() > OVER_ONE and rows.sums.max() <= 100 * OVER_ONE:
        raw.notes.append("Some probabilities are above 1, so all were read as percentages.")
        return "percent"
    return scale


def _guess(rows: Rows, printed: bool) -> tuple[WrittenAs, WrittenAs | None]:
    """The likeliest meaning of unlabelled numbers, and another that would fit them too."""
    if rows.lows.min() >= 0:
        low, high = rows.sums.min(), rows.sums.max()
        if low > 0 and high <= OVER_ONE:
            are_probs = (high >= 0.5 or printed) and not rows.are_whole
            return ("probs", "logits") if are_probs else ("logits", "probs")
        if low >= 99.5 and high <= 100.5 and len(next(iter(rows))) > 1:
            return "percent", "logits"
        could_be_shares = rows.highs.max() <= 1 or (printed and high < 100)
        return "logits", "probs" if low > 0 and could_be_shares else None
    # Logits can be all negative too, but then they hold almost no mass: GPT-2's are near -100.
    if rows.highs.max() <= 0 and 0.05 <= rows.masses.max() <= 2 - SHORT_OF_ONE:
        return "logprobs", "logits"
    return "logits", None


def as_logits(numbers: Array, starts: Ints, scale: WrittenAs) -> Array:
    """`numbers` holds rows end to end, which begin at `starts`."""
    if scale in ("probs", "percent"):
        with np.errstate(divide="ignore"):
            logs: Array = np.log(numbers.astype(np.float64) / (100 if scale == "percent" else 1))
        return logs
    if numbers.min() > SENTINEL:
        return numbers
    if scale == "logprobs":
        return np.where(numbers <= SENTINEL, -np.inf, numbers)
    # Logits can have any offset, so -9999 means -inf only where the highest of its row is far above it.
    highs = np.repeat(np.maximum.reduceat(numbers, starts), np.diff(starts, append=len(numbers)))
    marks = (numbers == SENTINEL) & (highs > SENTINEL / 2)
    return np.where(marks | (numbers <= LOWEST_FLOAT32), -np.inf, numbers)
