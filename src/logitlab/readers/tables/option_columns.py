"""Which of a header's columns are options, each a token, and which describe the row."""

import re
from collections.abc import Sequence
from itertools import combinations
from os.path import commonprefix
from string import ascii_uppercase
from typing import NamedTuple

from logitlab.readers.common.names import SCALES, VALUE_ROLES, Role, describes_a_row, names_a_measure
from logitlab.readers.common.raw import WrittenAs
from logitlab.readers.tables.sheet import Sheet, are_decimals, are_integers, rows_add_up

MOST_MEASURES = 20  # a table with more columns of numbers has a token in each

_NAMES_TOKENS = re.compile(r"tok|word|vocab|piece", re.IGNORECASE)


class Options(NamedTuple):
    columns: list[int]
    tokens: list[str]
    scale: WrittenAs | None = None


def option_columns(sheet: Sheet, value_roles: Sequence[Role]) -> Options:
    """No columns, if the header is that of a table with a row for each token."""

    def named(columns: list[int]) -> Options:
        return Options(columns, [sheet.names[at] for at in columns])

    lists_tokens = _header_lists_tokens(sheet)
    if _has_a_token_column(sheet) and not lists_tokens:
        return named([])
    columns = _without_row_labels(sheet)
    role = next((role for role in value_roles if any(sheet.roles[at] == role for at in columns)), None)
    family = [at for at in columns if role and sheet.roles[at] == role]
    if len(family) > 1 and all(own := _own_parts([sheet.names[at] for at in family])):
        return _without_extras(sheet, Options(family, own, SCALES.get(role)))
    if whole := _whole_distribution(sheet):
        return named(whole)
    if plain := _without_measures(sheet, columns):
        return _without_extras(sheet, named(plain))
    return named([]) if role and not lists_tokens else _without_extras(sheet, named(columns))


def could_describe_rows(sheet: Sheet, at: int) -> bool:
    """A column such as `label` or `id` holds whole numbers. With decimals, that word is a token."""
    name = sheet.names[at].lower()
    if name in ("no", "#") and (at > 0 or "yes" in map(str.lower, sheet.names)):
        return False
    if sheet.roles[at] == "other":
        return bool(sheet.words)
    if not describes_a_row(name) or not are_integers(sheet.columns[at]):
        return False
    if sheet.height > 1 or sheet.roles[at] == "position":
        return True
    return are_decimals([sheet.columns[other][0] for other in sheet.numeric if other != at])


def _without_row_labels(sheet: Sheet) -> list[int]:
    """Options stand together, so a `label` between two of them is a token, unless many rows say otherwise."""
    columns = [at for at in sheet.numeric if sheet.names[at]]

    def is_plain(at: int) -> bool:
        return not describes_a_row(sheet.names[at]) and not names_a_measure(sheet.names[at])

    inside = range(0)
    if sheet.height < 3 or len(columns) > 100:
        inside = range(next(filter(is_plain, columns), 0), next(filter(is_plain, reversed(columns)), 0))
    return [at for at in columns if at in inside or not could_describe_rows(sheet, at)]


def _header_lists_tokens(sheet: Sheet) -> bool:
    """Among many other words, over few rows of numbers, even `token` and `logit` are tokens."""
    words, named = set(sheet.unexplained), sum(bool(sheet.names[at]) for at in sheet.numeric)
    if len(words) * 2 <= named:
        return False
    if sheet.height == 1 or named > MOST_MEASURES:
        return True
    if not words.issuperset(sheet.with_role("token", "id")):
        return False
    return len(words) >= 2 * sheet.height or (
        len(words) > 2 and words.issuperset(sheet.with_role(*VALUE_ROLES))
    )


def _has_a_token_column(sheet: Sheet) -> bool:
    return any(
        sheet.roles[at] in ("token", "id")
        and _NAMES_TOKENS.search(sheet.names[at])
        and not (at in sheet.numeric and are_decimals(sheet.columns[at]))
        for at in sheet.filled[:MOST_MEASURES]
    )


def _whole_distribution(sheet: Sheet) -> list[int]:
    """Columns of decimals that add up to 1 together are all tokens, whatever they are called."""
    columns = sheet.numeric
    if not 2 < len(columns) < 100 or not all(are_decimals(sheet.columns[at]) for at in columns):
        return []
    return columns if rows_add_up(sheet, columns, tolerance=0.001) else []


def _without_extras(sheet: Sheet, options: Options) -> Options:
    """Leaves out whole numbers and measures such as `entropy`, if the rest adds up to 1."""
    kept = {
        at: token
        for at, token in zip(options.columns, options.tokens, strict=True)
        if not are_integers(sheet.columns[at]) and sheet.roles[at] != "other"
    }
    if 1 < len(kept) < len(options.columns) and rows_add_up(sheet, list(kept)):
        return Options(list(kept), list(kept.values()), options.scale)
    return options


def _own_parts(names: Sequence[str]) -> list[str]:
    """`A` and `B`, of `prob_A` and `prob_B`."""
    start = re.sub(r"[^\W_]+$|^[^\W_]*$", "", commonprefix(names)) or commonprefix(names)  # noqa: RUF071
    end = re.sub(r"^[^\W_]+", "", commonprefix([name[::-1] for name in names])[::-1])  # noqa: RUF071
    return [name[len(start) : len(name) - len(end)] for name in names] if start or end else [""]


def _without_measures(sheet: Sheet, columns: list[int]) -> list[int]:
    """The options alone, where their letters or their sums set them apart from columns such as `score`."""
    if not 2 < len(columns) <= 30 or not (sheet.words or sheet.height > 1) or rows_add_up(sheet, columns):
        return []
    plain = [at for at in columns if not names_a_measure(sheet.names[at])]
    if len(plain) < 2:
        return []
    if _are_lettered(sheet, plain) or rows_add_up(sheet, plain):
        return plain
    runs = [plain[start:end] for start, end in combinations(range(len(plain) + 1), 2) if end - start > 1]
    for run in sorted(runs, key=len, reverse=True):
        # A few logits can add up to 1 by chance, but not in row after row.
        # Logprobs do not count, since they still add up without their unlikeliest tokens.
        if (_are_lettered(sheet, run) or sheet.height > 2) and rows_add_up(sheet, run, 0.011, logs=False):
            return run
    if _has_a_prompt_for_each_row(sheet) and sheet.with_role(*VALUE_ROLES):
        return [at for at in columns if sheet.roles[at] not in VALUE_ROLES]
    return []


def _has_a_prompt_for_each_row(sheet: Sheet) -> bool:
    prompts = [sheet.columns[at] for at in sheet.words if sheet.roles[at] == "prompt"]
    return bool(prompts) and len(set(prompts[0])) == sheet.height > 1


def _are_lettered(sheet: Sheet, columns: list[int]) -> bool:
    return [sheet.names[at].upper() for at in columns] == list(ascii_uppercase[: len(columns)])
