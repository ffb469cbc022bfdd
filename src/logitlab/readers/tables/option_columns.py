"""Which of a header's columns are options, each a token, and which describe the row."""

import re
from collections.abc import Sequence
from itertools import combinations
from os.path import commonprefix
from string import ascii_uppercase
from typing import NamedTuple

from logitlab.readers.common.names import SCALES, Role, describes_a_row, names_a_measure
from logitlab.readers.common.numerals import to_number
from logitlab.readers.common.raw import WrittenAs
from logitlab.readers.tables.sheet import SAMPLE_ROWS, Sheet, adds_up, are_decimals, are_integers

_NAMES_TOKENS = re.compile(r"tok|word|vocab|piece", re.IGNORECASE)


class Options(NamedTuple):
    columns: list[int]
    tokens: list[str]
    scale: WrittenAs | None = None


def option_columns(sheet: Sheet, value_roles: Sequence[Role]) -> Options:
    """No columns, if the header is that of a table with a row for each token."""

    def named(columns: list[int]) -> Options:
        return Options(columns, [sheet.names[at] for at in columns])

    # Words such as `token` and `logit` are tokens too among other words, over one row or a whole vocabulary.
    is_one_map = (
        not sheet.words
        and sheet.roles.count(None) * 2 > len(sheet.roles)
        and (sheet.height == 1 or len(sheet.roles) > 20)
    )
    if _has_a_token_column(sheet) and not is_one_map:
        return named([])
    columns = [at for at in sheet.numeric if sheet.names[at] and not _is_about_its_row(sheet, at)]
    role = next((role for role in value_roles if any(sheet.roles[at] == role for at in columns)), None)
    family = [at for at in columns if role and sheet.roles[at] == role]
    if len(family) > 1 and all(own := _own_parts([sheet.names[at] for at in family])):
        return _without_extras(sheet, Options(family, own, SCALES.get(role)))
    if whole := _whole_distribution(sheet):
        return named(whole)
    if plain := _without_measures(sheet, columns):
        return _without_extras(sheet, named(plain))
    return named([]) if role and not is_one_map else _without_extras(sheet, named(columns))


def _has_a_token_column(sheet: Sheet) -> bool:
    return any(
        sheet.roles[at] in ("token", "id")
        and _NAMES_TOKENS.search(sheet.names[at])
        and not (at in sheet.numeric and are_decimals(sheet.columns[at]))
        for at in sheet.filled[:20]
    )


def _whole_distribution(sheet: Sheet) -> list[int]:
    """Columns of decimals that add up to 1 together are all tokens, whatever they are called."""
    columns = sheet.numeric
    if not 2 < len(columns) < 100 or not all(are_decimals(sheet.columns[at]) for at in columns):
        return []
    return columns if adds_up(sheet, columns, axis=0, tolerance=0.001) else []


def _without_extras(sheet: Sheet, options: Options) -> Options:
    """Leaves out whole numbers and measures such as `entropy`, if the rest adds up to 1."""
    kept = {
        at: token
        for at, token in zip(options.columns, options.tokens, strict=True)
        if not are_integers(sheet.columns[at]) and sheet.roles[at] != "other"
    }
    if 1 < len(kept) < len(options.columns) and adds_up(sheet, list(kept), axis=0):
        return Options(list(kept), list(kept.values()), options.scale)
    return options


def _is_about_its_row(sheet: Sheet, at: int) -> bool:
    """A column such as `label` or `id` holds whole numbers. With decimals, that word is a token."""
    if len(sheet.columns) > 100 and 2 < at < len(sheet.columns) - 3:  # deep in a vocabulary
        return False
    if sheet.roles[at] == "position":
        return are_integers(sheet.columns[at])
    if sheet.roles[at] == "other" and sheet.words and len(sheet.columns) < 100:
        return True
    if not describes_a_row(sheet.names[at]) or not are_integers(sheet.columns[at]):
        return False
    return sheet.height > 1 or are_decimals(
        [sheet.columns[other][0] for other in sheet.numeric if other != at]
    )


def _own_parts(names: Sequence[str]) -> list[str]:
    """`A` and `B`, of `prob_A` and `prob_B`."""
    start = re.sub(r"[^\W_]+$|^[^\W_]*$", "", commonprefix(names)) or commonprefix(names)  # noqa: RUF071
    end = re.sub(r"^[^\W_]+", "", commonprefix([name[::-1] for name in names])[::-1])  # noqa: RUF071
    return [name[len(start) : len(name) - len(end)] for name in names] if start or end else [""]


def _without_measures(sheet: Sheet, columns: list[int]) -> list[int]:
    """The options alone, where their letters or their sums set them apart from columns such as `score`."""
    if not 2 < len(columns) <= 30 or not (sheet.words or sheet.height > 1) or adds_up(sheet, columns, axis=0):
        return []
    plain = [at for at in columns if not names_a_measure(sheet.names[at])]
    if len(plain) < 2:
        return []
    if _are_lettered(sheet, plain) or adds_up(sheet, plain, axis=0):
        return plain
    if _has_a_prompt_for_each_row(sheet) and "value" in sheet.roles and not SCALES.keys() & sheet.roles:
        return [at for at in columns if sheet.roles[at] != "value"]
    runs = [plain[start:end] for start, end in combinations(range(len(plain) + 1), 2) if end - start > 1]
    for run in sorted(runs, key=len, reverse=True):
        # A few logits can add up to 1 by chance, but not in row after row.
        if (_are_lettered(sheet, run) or sheet.height > 2) and _are_probabilities(sheet, run):
            return run
    return []


def _has_a_prompt_for_each_row(sheet: Sheet) -> bool:
    prompts = [sheet.columns[at] for at in sheet.words if sheet.roles[at] == "prompt"]
    return bool(prompts) and len(set(prompts[0])) == sheet.height > 1


def _are_lettered(sheet: Sheet, columns: list[int]) -> bool:
    return [sheet.names[at].upper() for at in columns] == list(ascii_uppercase[: len(columns)])


def _are_probabilities(sheet: Sheet, columns: list[int]) -> bool:
    """Stricter than `adds_up`, which also accepts logprobs without their unlikeliest tokens."""
    rows = zip(*(sheet.columns[at][:SAMPLE_ROWS] for at in columns), strict=True)
    shares = ([to_number(cell) or 0.0 for cell in row] for row in rows)
    return all(min(row) >= 0 and abs(sum(row) - 1) < 0.011 for row in shares)
