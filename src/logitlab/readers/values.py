"""What the numbers mean: logits, logprobs or probabilities, and how much of the mass they hold."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from os.path import basename
from typing import Any

import numpy as np
from numpy.typing import NDArray

from logitlab.core.progress import Progress, silent
from logitlab.errors import LogitlabError
from logitlab.readers.listing import Found, Listing, Scale, brief
from logitlab.readers.options import ReadOptions
from logitlab.readers.vocab import read_vocab
from logitlab.storage import limits
from logitlab.text.source import Chosen, Position, Source, index_names

SENTINEL = -9999.0  # OpenAI's and vLLM's way to write -inf in JSON
LOWEST_FLOAT32 = -3.38e38  # llama.cpp's way; bfloat16's lowest value is also below this
SHORT_OF_ONE = 0.999  # float32 sums and printed decimals lose this much
OVER_ONE = 1.02  # a table rounded to two places can gain this much
ALMOST_ALL = math.nextafter(1.0, 0.0)
SMALLEST_VOCABULARY = 30_000  # of a real model; a top list of this length is all there is

_ID = re.compile(r"(token_id:)?(0|[1-9][0-9]{0,8})")
_WORDS = {"logits": "logits", "logprobs": "logprobs", "probs": "probabilities", "percent": "percentages"}


def interpret(found: Found, name: str, options: ReadOptions, progress: Progress = silent) -> Source:
    limits.check_count(len(found.listings), limits.MAX_POSITIONS, "positions", name)
    temperature = options.recorded_temperature
    if temperature is not None and not 0 < temperature < math.inf:
        raise LogitlabError(
            f"a recorded temperature of {temperature:g} cannot be undone",
            hint="Give --recorded-temperature a finite number above 0",
        )
    notes = list(found.notes)
    _name_tokens(found.listings, name, options, notes)
    _check_numbers(found.listings, name, progress)
    scale = _choose_scale(found, options, notes)
    if scale in ("probs", "percent"):
        _check_signs(found.listings, name)
    positions, excess = [], 0.0
    for at, listing in enumerate(found.listings):
        progress("Reading positions", at / len(found.listings))
        logits = _logits(listing.numbers, scale)
        if listing.alternatives and logits.max() == -np.inf:
            zero = "0" if scale in ("probs", "percent") else "-inf"
            raise LogitlabError(
                f"every value is {zero}, so nothing can be sampled",
                where=_place(name, found.listings, at),
                hint="At least one token needs a probability above zero",
            )
        mass = 1.0 if scale == "logits" else _mass(logits)
        excess = max(excess, mass)
        position = Position(
            listing.tokens or (),
            logits,
            "probs" if scale == "percent" else scale,
            _covered(mass, scale, listing, found),
            _chosen(listing.chosen, scale),
            listing.prompt,
            starts_text=listing.starts_text,
            pieces=listing.pieces,
            token_ids=listing.ids,
            alternatives=listing.alternatives,
        )
        positions.append(position if temperature is None else _undo(position, temperature, name))
    if excess > OVER_ONE:
        notes.append(f"As {_WORDS[scale]} the values add up to {excess:.1%}, so they were rescaled.")
    if temperature is not None:
        notes.append(f"The recorded temperature {temperature:g} was undone; cuts cannot be undone.")
    elif found.processed:
        notes.append(
            "The values were recorded after temperature and cuts; --recorded-temperature undoes the first."
        )
    processed = found.processed or temperature is not None
    reading = f"{found.kind}, read as {_WORDS[scale]}"
    return Source(basename(name) or name, tuple(positions), reading, tuple(notes), processed)


def _place(name: str, listings: Sequence[Listing], at: int, index: int | None = None) -> str:
    lines = listings[at].lines
    if index is not None and lines is not None:
        return f"{name}, line {lines[index]}"
    return f"{name}, position {at}" if len(listings) > 1 else name


def _name_tokens(listings: Sequence[Listing], name: str, options: ReadOptions, notes: list[str]) -> None:
    if options.vocab:
        for listing in listings:
            if listing.tokens and all(map(_ID.fullmatch, listing.tokens)):
                listing.ids = [int(token.removeprefix("token_id:")) for token in listing.tokens]
                listing.tokens = None
    unnamed = [listing for listing in listings if listing.tokens is None]
    vocab = read_vocab(options.vocab, options.encoding) if options.vocab and unnamed else ()
    if options.vocab and not unnamed:
        notes.append("The tokens already have names, so --vocab was not used.")

    @cache  # so that positions of one vocabulary share one tuple
    def by_index(count: int) -> tuple[str, ...]:
        spare = count - len(vocab)
        # Models pad their output to a round size, and tokenizers gain a few tokens that the model lacks.
        if vocab and abs(spare) > len(vocab) // 8:
            raise LogitlabError(
                f"there are {count:,} values but {len(vocab):,} tokens in {options.vocab}",
                where=name,
                hint="Use the vocabulary of the model that made them, with one row for each position",
            )
        if vocab and spare > 0:
            notes.append(f"The last {spare:,} values are beyond the vocabulary and are named by index.")
        elif spare < 0:
            notes.append(f"The last {-spare:,} tokens of the vocabulary have no value and were left out.")
        return vocab[:count] + index_names(count)[len(vocab) :]

    for listing in listings:
        if not len(listing.numbers):
            raise LogitlabError("there are no values", where=name, hint="Give at least one number")
        limits.check_count(len(listing.numbers), limits.MAX_TOKENS, "tokens", name)
    for listing in unnamed:
        if listing.ids is None:
            listing.tokens = by_index(len(listing.numbers))
            continue
        listing.tokens = tuple(vocab[i] if 0 <= i < len(vocab) else str(i) for i in listing.ids)
        if listing.chosen and listing.chosen.index is not None:
            listing.chosen = replace(listing.chosen, token=listing.tokens[listing.chosen.index])


def _check_numbers(listings: Sequence[Listing], name: str, progress: Progress) -> None:
    for at, listing in enumerate(listings):
        progress("Checking values", at / len(listings))
        top = listing.numbers.max()
        if not top < np.inf:
            index = int(np.argmax(listing.numbers))
            raise LogitlabError(
                f"the value of {brief((listing.tokens or ())[index])} is {'+inf' if top > 0 else 'NaN'}",
                where=_place(name, listings, at, index),
                hint="Give a number, or -inf for a token that cannot be drawn",
            )


def _choose_scale(found: Found, options: ReadOptions, notes: list[str]) -> Scale:
    rows = [listing.numbers for listing in found.listings]
    scale: Scale | None = options.values or found.scale
    if scale is None:
        scale, rival = _guess(rows)
        if rival:
            notes.append(
                f"The values could be {_WORDS[scale]} or {_WORDS[rival]} and were read as {_WORDS[scale]}; "
                f"--values {rival} changes that."
            )
        return scale
    if scale == "logprobs" and not options.values and max(row.max() for row in rows) > 1e-3:
        notes.append("Some logprobs are above 0, so they were read as logits; --values changes that.")
        found.top_only = True
        return "logits"
    if scale == "probs" and found.scale == "percent":
        return "percent"
    if (
        scale == "probs"
        and max(row.max() for row in rows) > OVER_ONE
        and max(map(_sum, rows)) <= 100 * OVER_ONE
    ):
        notes.append("Some probabilities are above 1, so all were read as percentages.")
        return "percent"
    return scale


def _check_signs(listings: Sequence[Listing], name: str) -> None:
    for at, listing in enumerate(listings):
        index = int(np.argmin(listing.numbers))
        if listing.numbers[index] < 0:
            raise LogitlabError(
                f"the probability of {brief((listing.tokens or ())[index])} is {listing.numbers[index]:g}",
                where=_place(name, listings, at, index),
                hint="If these are logarithms, use --values logprobs or --values logits",
            )


def _guess(rows: Sequence[NDArray[Any]]) -> tuple[Scale, Scale | None]:
    """The likeliest meaning of unlabelled numbers, and another that would fit them too."""
    if all(row.min() >= 0 for row in rows):
        low, high = min(map(_sum, rows)), max(map(_sum, rows))
        if low > 0 and high <= OVER_ONE:
            fractions = any((row % 1).any() for row in rows)
            return ("probs", "logits") if fractions and high >= 0.5 else ("logits", "probs")
        if low >= 99.5 and high <= 100.5 and len(rows[0]) > 1:
            return "percent", "logits"
        return "logits", "probs" if low > 0 and all(row.max() <= 1 for row in rows) else None
    if all(row.max() <= 0 for row in rows):
        masses = [_mass(row) for row in rows]
        # GPT-2's logits are all negative too, but near -100.
        if 0.05 <= max(masses) <= 2 - SHORT_OF_ONE:
            return "logprobs", "logits"
    return "logits", None


def _sum(numbers: NDArray[Any]) -> float:
    with np.errstate(over="ignore"):
        return float(numbers.sum(dtype=np.float64))


def _mass(logprobs: NDArray[Any]) -> float:
    return float(np.exp(np.minimum(logprobs, 50.0), dtype=np.float64).sum())


def _logits(numbers: NDArray[Any], scale: Scale) -> NDArray[Any]:
    if scale in ("probs", "percent"):
        with np.errstate(divide="ignore"):
            logs: NDArray[Any] = np.log(numbers.astype(np.float64) / (100 if scale == "percent" else 1))
        return logs
    if numbers.min() > SENTINEL:
        return numbers
    if scale == "logprobs":
        return np.where(numbers <= SENTINEL, -np.inf, numbers)
    # Logits have no fixed zero: among others like it, -9999 is only a number.
    marks = (numbers == SENTINEL) & (numbers.max() > SENTINEL / 2)
    return np.where(marks | (numbers <= LOWEST_FLOAT32), -np.inf, numbers)


def _covered(mass: float, scale: Scale, listing: Listing, found: Found) -> float | None:
    size = len(listing.numbers)
    if listing.ids is None:
        is_all = not found.top_only or size >= SMALLEST_VOCABULARY
    else:
        is_all = not found.top_only or (size > 20 and max(listing.ids) == size - 1)
    if scale == "logits":
        return 1.0 if is_all else None
    if mass > OVER_ONE:
        return 1.0 if is_all and scale != "logprobs" else None
    # What the samplers cut has no probability, so a processed list that sums to 1 lacks nothing.
    nothing_left = found.processed and scale == "probs" and mass > 1 - 1e-5
    if listing.alternatives and (nothing_left or (is_all and mass >= SHORT_OF_ONE)):
        return 1.0
    return min(mass, ALMOST_ALL)


def _chosen(chosen: Chosen | None, scale: Scale) -> Chosen | None:
    if chosen is None or chosen.logprob is None:
        return chosen
    if scale == "logprobs" and SENTINEL < chosen.logprob <= 0:
        return chosen
    if scale == "probs" and 0 < chosen.logprob <= OVER_ONE:
        return replace(chosen, logprob=min(math.log(chosen.logprob), 0.0))
    # A token that was drawn had some probability: a sentinel here only says that the server won't tell.
    return replace(chosen, logprob=0.0 if scale == "logprobs" and 0 < chosen.logprob <= 1e-3 else None)


def _undo(position: Position, temperature: float, name: str) -> Position:
    """Ratios between listed tokens come back exactly; their shares only if no token is missing."""
    with np.errstate(over="ignore"):
        logits = position.logits.astype(np.float64) * temperature
    if position.alternatives and not np.isfinite(logits.max()):
        raise LogitlabError(f"undoing a temperature of {temperature:g} overflows", where=name)
    chosen, logprob = position.chosen, None
    if not position.is_slice and position.values != "logits":
        logits -= logits.max()
        logits -= math.log(_mass(logits))
        logprob = float(logits[chosen.index]) if chosen and chosen.index is not None else None
    return replace(
        position,
        logits=logits,
        covered=None if position.is_slice else 1.0,
        chosen=chosen and replace(chosen, logprob=logprob),
    )
