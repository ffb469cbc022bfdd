"""The last check on a reading: numbers that no name vouches for must look like a distribution."""

import re
from collections import Counter

import numpy as np

from logitlab.readers.common.input_file import InputFile
from logitlab.readers.common.raw import RawPosition, RawSource, WrittenAs, brief
from logitlab.readers.common.rows import Array, Rows
from logitlab.readers.common.scale import OVER_ONE
from logitlab.text.source import Chosen

LARGEST_LIKELY_LOGIT = 100
_SETTING = re.compile(r"(top|min)[_-]?[kp]|\w+_(penalty|tokens|ctx|predict|token_id|size|stderr)|\w+,none")
_FRACTION_APART = re.compile(r"\S.*?[\s(\[:=,;|]-?(\d*\.\d+|\d+ ?%)|-?(\d*\.\d+%?|\d+%)[)\]]?[\s:,;|]+\S")
_ABOUT_THE_REST = ("id", "idx", "index", "step", "position", "rank", "label", "seed", "epoch", "layer")
_SAMPLE = 100


def check_unlabelled(raw: RawSource, rows: Rows, scale: WrittenAs, file: InputFile) -> None:
    """Refuses what is plainly something else, and notes what may be."""
    tokens = list(raw.positions[0].tokens or ())[:_SAMPLE]
    _check_not_settings(raw, tokens, file)
    _check_no_numbers_left(raw.positions[0], tokens, file)
    _check_odd_ones(raw, tokens, rows, file)
    if scale == "logits" and rows.are_whole:
        _note_whole_numbers(raw, rows)


def read_as_a_token(name: str) -> str:
    return f"{brief(name)} was read as a token; if it is not one, take it out."


def _check_not_settings(raw: RawSource, tokens: list[str], file: InputFile) -> None:
    settings = [token for token in tokens if _SETTING.fullmatch(token)] if len(tokens) < _SAMPLE else []
    # One such name among words may be a token of code.
    if len(settings) > 1 or (settings and (len(tokens) == 1 or {"temperature", "temp"} & set(tokens))):
        raise file.error(
            f"{brief(settings[0])} is a setting or a statistic, not a token",
            "Give settings with --settings; if it is a token, say what the numbers are with --values",
        )
    raw.notes += map(read_as_a_token, settings)


def _check_no_numbers_left(first: RawPosition, tokens: list[str], file: InputFile) -> None:
    holding = [token for token in tokens if len(token) < 200 and _FRACTION_APART.match(token)]
    if len(holding) * 2 > len(tokens):
        raise file.error(
            f"numbers are left over: {brief(holding[0])} would be a token, with the value "
            f"{first.numbers[tokens.index(holding[0])]:g}",
            "Give one token and one number a line; if those are the tokens, add --values",
        )


def _check_odd_ones(raw: RawSource, tokens: list[str], rows: Rows, file: InputFile) -> None:
    """`temperature`, or a whole number under a name such as `step`, may be about the other values."""
    first = raw.positions[0]
    for at, token in enumerate(tokens if 1 < len(tokens) < _SAMPLE else ()):
        is_odd = token.lower() in _ABOUT_THE_REST and float(first.numbers[at]).is_integer()
        if token.lower().strip(": ") == "temperature" or (is_odd and not rows.are_whole):
            others = np.delete(first.numbers, at)
            rest_adds_up = len(others) > 1 and others.min() >= 0 and abs(others.sum() - 1) < OVER_ONE - 1
            if rest_adds_up and abs(first.numbers[at]) > OVER_ONE - 1:
                raise file.error(
                    f"the other values add up to 1 without {brief(token)}, so it does not look like a token",
                    "Take it out, or say what the numbers are with --values",
                )
            raw.notes.append(read_as_a_token(token))


def _note_whole_numbers(raw: RawSource, rows: Rows) -> None:
    first = raw.positions[0]
    if len(first.numbers) > 2 and first.numbers[0] in (0, 1) and (np.diff(first.numbers) == 1).all():
        raw.notes.append(
            "The values only count up, as ranks and indices do. They were read as logits, so the last is the "
            "likeliest; if they are ranks, add a column of values."
        )
    elif are_like_ids(np.concatenate([rows.lows, rows.highs])):
        raw.notes.append(
            "The values are large whole numbers, as token ids and counts are. They were read as logits; "
            "--values probs reads them as counts."
        )


def are_like_ids(numbers: Array) -> bool:
    return bool(
        (numbers == numbers.round()).all() and numbers.min() >= 0 and numbers.max() > LARGEST_LIKELY_LOGIT
    )


def check_one_distribution(position: RawPosition, file: InputFile) -> None:
    """A few tokens can share a text, but when most do, the rows are those of several positions."""
    counts = Counter((position.tokens or ())[:10_000])
    repeated = [token for token, count in counts.items() if count > 1 and token.strip("\ufffd ")]
    if len(repeated) > 1 and len(repeated) * 2 > len(counts) and position.ids is None:
        raise file.error(
            f"most tokens come more than once, such as {brief(repeated[0])}, so this is not one distribution",
            "Add a position column that tells the tables apart, or give one of them",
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
