"""From numbers as they are written to a `Source`: checked, named, as logits, with the mass that they hold."""

import math
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from os.path import basename

import numpy as np

from logitlab.errors import LogitlabError
from logitlab.readers.common.input_file import InputFile
from logitlab.readers.common.raw import RawPosition, RawSource, WrittenAs, brief
from logitlab.readers.common.scale import (
    LOWEST_FLOAT32,
    OVER_ONE,
    SENTINEL,
    SHORT_OF_ONE,
    WORDS,
    Array,
    Rows,
    as_logits,
    choose_scale,
)
from logitlab.readers.common.vocab import name_tokens
from logitlab.storage import limits
from logitlab.text.source import Chosen, Position, Source

ALMOST_ALL = math.nextafter(1.0, 0.0)
SMALLEST_VOCABULARY = 30_000  # of a real model; a top list of this length is all there is
_OR_A_TEXT = "; if they are the tokens of one text, `logitlab score` reads them so."
_SETTING = re.compile(r"(top|min)[_-]?[kp]|\w+_(penalty|tokens|ctx|predict|token_id|size|stderr)|\w+,none")
_HOLDS_A_NUMBER = re.compile(r"\S.*?[\s(\[:=,;|~]-?(\d*\.\d+|\d+ ?%)|-?(\d*\.\d+%?|\d+%)[)\]]?[\s:,;|]+\S")
_TUPLE = re.compile(r"\(\S.*, \S.*\)")  # as pandas writes a row of a MultiIndex
_SAMPLE = 100


def interpret(raw: RawSource, file: InputFile) -> Source:
    temperature = file.options.recorded_temperature
    if temperature is not None and not 0 < temperature < math.inf:
        raise file.error(f"a temperature of {temperature:g} cannot be undone", "Give a finite one above 0")
    written = [position.numbers for position in raw.positions]
    limits.check_count(len(written), limits.MAX_POSITIONS, "positions", file.name)
    limits.check_count(max(map(len, written)), limits.MAX_TOKENS, "tokens", file.name)
    if not all(map(len, written)):
        raise file.error("there are no values", "Give at least one number")
    name_tokens(raw, file)
    rows = Rows(written, file.progress)
    _check_finite(raw, rows, file)
    if raw.scale is None and file.options.values is None:
        check_unlabelled(raw.positions[0], file)
    scale = choose_scale(raw, rows, file)
    _check_drawable(raw, rows, scale, file)
    if file.options.allow_sampled_only and (text := as_sampled_text(raw, rows, scale)):
        raw.notes.append("The rows were read as the tokens of one text, each with its own probability.")
        return interpret(replace(raw, positions=text, top_only=True, in_order=False), file)
    if not raw.top_only and not raw.tokens_may_repeat:
        check_one_distribution(raw.positions[0], file)
    if raw.in_order:
        raw.notes.append(f"No position comes twice, so the rows were read as one distribution{_OR_A_TEXT}")
    logits = [row for block in rows.blocks() for row in as_logits(block, scale)]
    masses = [1.0] * len(written) if scale == "logits" else _masses(rows, scale).tolist()
    positions = list(_positions(raw, logits, masses, scale))
    notes = raw.notes
    if max(masses) > OVER_ONE:
        ending = _OR_A_TEXT if len(positions) == 1 and not positions[0].chosen else "."
        notes.append(f"As {WORDS[scale]} the values add up to {max(masses):.1%}, and were rescaled{ending}")
    if temperature is not None:
        positions = [_undo(position, temperature, file.name) for position in positions]
        notes.append(f"The recorded temperature {temperature:g} was undone; cuts cannot be undone.")
    elif raw.processed:
        notes.append(
            "The values were recorded after temperature and cuts; --recorded-temperature undoes the first."
        )
    name, reading = basename(file.name) or file.name, f"{raw.kind}, read as {WORDS[scale]}"
    processed = raw.processed or temperature is not None
    return Source(name, tuple(positions), reading, tuple(dict.fromkeys(notes)), processed)


def _masses(rows: Rows, scale: WrittenAs) -> Array:
    return rows.masses if scale == "logprobs" else rows.sums / (100 if scale == "percent" else 1)


def _positions(
    raw: RawSource, logits: list[Array], masses: list[float], scale: WrittenAs
) -> Iterator[Position]:
    for listed, row, mass in zip(raw.positions, logits, masses, strict=True):
        assert listed.tokens is not None  # they have been named by now
        yield Position(
            listed.tokens,
            row,
            "probs" if scale == "percent" else scale,
            _covered(mass, scale, listed, raw),
            listed.chosen and _chosen(listed.chosen, scale),
            listed.prompt,
            starts_text=listed.starts_text,
            pieces=listed.pieces,
            token_ids=listed.ids,
            alternatives=listed.alternatives,
            is_checked=True,
        )


def _fault(raw: RawSource, at: int, index: int, file: InputFile, what: str, hint: str) -> LogitlabError:
    """An error about one token, at its line or else at its position."""
    position = raw.positions[at]
    file = file.at_position(at) if len(raw.positions) > 1 and position.lines is None else file
    what = what.format(brief((position.tokens or ())[index]))
    return file.error(what, hint, position.lines[index] if position.lines else None)


def _check_finite(raw: RawSource, rows: Rows, file: InputFile) -> None:
    for at in np.flatnonzero(~(rows.highs < np.inf)).tolist():
        what = "the value of {} is " + ("+inf" if rows.highs[at] > 0 else "NaN")
        hint = "Give a number, or -inf for a token that cannot be drawn"
        raise _fault(raw, at, int(np.argmax(raw.positions[at].numbers)), file, what, hint)


def _check_drawable(raw: RawSource, rows: Rows, scale: WrittenAs, file: InputFile) -> None:
    linear = scale in ("probs", "percent")
    for at in np.flatnonzero(linear & (rows.lows < 0)).tolist():
        what = f"the probability of {{}} is {rows.lows[at]:g}"
        hint = "If these are logarithms, use --values logprobs or --values logits"
        raise _fault(raw, at, int(np.argmin(raw.positions[at].numbers)), file, what, hint)
    zero = 0 if linear else SENTINEL if scale == "logprobs" else LOWEST_FLOAT32
    for at in np.flatnonzero(rows.highs <= zero).tolist():
        if raw.positions[at].alternatives:
            what = f"every value is {0 if linear else '-inf'}, so nothing can be sampled"
            raise _fault(raw, at, 0, file, what, "At least one token needs a probability above zero")


def _covered(mass: float, scale: WrittenAs, position: RawPosition, raw: RawSource) -> float | None:
    size = len(position.numbers)
    if position.ids is None:
        is_all = not raw.top_only or size >= SMALLEST_VOCABULARY
    else:
        is_all = not raw.top_only or (size > 20 and max(position.ids) == size - 1)
    if scale == "logits":
        return 1.0 if is_all else None
    if mass > OVER_ONE:
        return 1.0 if is_all and scale != "logprobs" else None
    # What the samplers cut has no probability, so a processed list that sums to 1 lacks nothing.
    nothing_left = raw.processed and scale == "probs" and mass > 1 - 1e-5
    if position.alternatives and (nothing_left or (is_all and mass >= SHORT_OF_ONE)):
        return 1.0
    return min(mass, ALMOST_ALL)


def _chosen(chosen: Chosen, scale: WrittenAs) -> Chosen:
    if chosen.logprob is None or (scale == "logprobs" and SENTINEL < chosen.logprob <= 0):
        return chosen
    if scale == "probs" and 0 < chosen.logprob <= OVER_ONE:
        return replace(chosen, logprob=min(math.log(chosen.logprob), 0.0))
    # A token that was drawn had some probability, so a sentinel here means that the reply does not give it.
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
        logits -= math.log(np.exp(logits).sum())
        logprob = float(logits[chosen.index]) if chosen and chosen.index is not None else None
    return replace(
        position,
        logits=logits,
        covered=None if position.is_slice else 1.0,
        chosen=chosen and replace(chosen, logprob=logprob),
    )


def check_unlabelled(position: RawPosition, file: InputFile) -> None:
    """No name says that these numbers are a distribution, so their tokens have to look like tokens."""
    tokens = (position.tokens or ())[:_SAMPLE]
    settings = [token for token in tokens if _SETTING.fullmatch(token)] if len(tokens) < _SAMPLE else []
    # One such name among words may be a token of code.
    if len(settings) > 1 or (settings and (len(tokens) == 1 or {"temperature", "temp"} & set(tokens))):
        raise file.error(
            f"{brief(settings[0])} is a setting or a statistic, not a token",
            "Give settings with --settings; if it is a token, say what the numbers are with --values",
        )
    holding = [token for token in tokens if len(token) < 200 and _HOLDS_A_NUMBER.match(token)]
    if len(holding) * 2 > len(tokens):
        raise file.error(
            f"numbers are left over: {brief(holding[0])} would be a token",
            "Give one token and one number a line; if those are the tokens, add --values",
        )


def check_one_distribution(position: RawPosition, file: InputFile) -> None:
    """A few tokens can share a text, but when most do, the rows are those of several positions."""
    if position.tokens and all(map(_TUPLE.fullmatch, position.tokens)):
        raise file.error("its index has several levels", "Call reset_index() on the frame before saving it")
    counts = Counter((position.tokens or ())[:10_000])
    repeated = [token for token, count in counts.items() if count > 1 and token.strip("\ufffd ")]
    if len(repeated) * 2 > len(counts) and counts.total() > 2 and position.ids is None:
        raise file.error(
            f"most tokens come more than once, such as {brief(repeated[0])}, so this is not one distribution",
            "Add a position column that tells the tables apart, or give a column that name",
        )


def as_sampled_text(raw: RawSource, rows: Rows, scale: WrittenAs) -> list[RawPosition] | None:
    """A list of tokens with their logprobs, read as one text, where it is not plainly a distribution."""
    listed = raw.positions[0]
    if len(raw.positions) > 1 or listed.chosen or scale not in ("logprobs", "probs") or not raw.scale:
        return None
    mass = (rows.masses if scale == "logprobs" else rows.sums)[0]
    is_ranked = (listed.numbers[1:] <= listed.numbers[:-1]).all()
    if not listed.tokens or (mass <= OVER_ONE and (is_ranked or mass > 2 - OVER_ONE) and not raw.in_order):
        return None
    positions = [
        RawPosition(listed.numbers[at : at + 1], (token,), chosen=Chosen(token, 0, value), alternatives=False)
        for at, (token, value) in enumerate(zip(listed.tokens, listed.numbers.tolist(), strict=True))
    ]
    positions[0].start_text(listed.prompt)
    return positions
