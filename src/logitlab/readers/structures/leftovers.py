"""Values that a reading of nested data left unread: they get a note, or the reading is refused."""

import math
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

from logitlab.readers.common.doubts import are_like_ids
from logitlab.readers.common.input_file import InputFile
from logitlab.readers.common.names import SCALES, role_of
from logitlab.readers.common.raw import RawSource, brief, briefly
from logitlab.readers.common.scale import OVER_ONE

NESTED = (list, tuple, dict)

_LOOK_AT = 50  # items of each list or map
_DEPTH = 5


def _children(node: Any) -> Iterator[Any]:
    if isinstance(node, NESTED):
        yield from islice(node.values() if isinstance(node, dict) else node, _LOOK_AT)


def holds_fractions(node: Any, depth: int = _DEPTH) -> bool:
    return isinstance(node, float) or (
        depth > 0 and any(holds_fractions(each, depth - 1) for each in _children(node))
    )


def is_ids(items: Any, beside: Sequence[float] = ()) -> bool:
    """Whether a list could be token ids, and is not just as likely a few small logits typed by hand."""
    if not isinstance(items, list | tuple) or set(map(type, items)) != {int} or min(items) < 0:
        return False
    counts_up = len(items) > 2 and list(items) == list(range(items[0], items[0] + len(items)))
    return len(set(items)) == len(items) > 1 and (counts_up or max(items) > 30 or _are_shares(beside))


def _are_shares(values: Sequence[float]) -> bool:
    """Whether they could be probabilities, or their logarithms."""
    shares = [math.exp(value) for value in values] if max(values, default=1) <= 0 else values
    return min(shares, default=-1) >= 0 and 0.3 < sum(shares) <= OVER_ONE


def _scale_names(node: Any, depth: int = _DEPTH) -> Iterator[str]:
    """Keys such as `logprobs`, at any depth. A request's `"logprobs": true` or `5` holds no values."""
    if isinstance(node, dict):
        named = (key for key in islice(node, _LOOK_AT) if role_of(str(key)) in SCALES)
        yield from (str(key) for key in named if not isinstance(node[key], int | str))
    for each in _children(node) if depth else ():
        yield from _scale_names(each, depth - 1)


def account_for_rest(
    raw: RawSource, node: dict[Any, Any], taken: Sequence[Any], file: InputFile
) -> RawSource:
    """Refuses a guess while named values are left over, and notes whatever else was not read."""
    if file.counting or len(taken) > _LOOK_AT:
        return raw
    role = role_of(str(taken[0])) if len(taken) == 1 else None
    rest = {key: value for key, value in node.items() if key not in taken}
    is_guess = raw.scale is None and role not in file.roles
    if is_guess and (named := next(_scale_names(rest), None)):
        raise file.error(
            f"{brief(named)} holds no values that can be read, and {brief(taken[0])} is not named as values",
            "Save the values alone, as a list or a table such as token,logprob",
        )
    first = raw.positions[0].numbers
    if is_guess and rest and are_like_ids(first):
        raise file.error(
            f"there are no logits: {brief(taken[0])} holds large whole numbers, as a list of ids does",
            'If they are the values, name them "logits"',
        )
    # Probabilities beside their logits say the same again.
    alike = [key for key in rest if isinstance(rest[key], NESTED) and role_of(str(key)) in (role, None)]
    if rivals := [key for key in alike if holds_fractions(rest[key])]:
        raw.notes.append(
            f"{brief(taken[0])} was read, and not {briefly(rivals)}; save another alone to read it."
        )
    elif is_guess and len(taken) == 1 and len(rest) > 1:
        raw.notes.append(
            f'{brief(taken[0])} was read as the values; if they are elsewhere, name them "logits".'
        )
    return raw
