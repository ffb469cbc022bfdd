"""Which of a header's columns are options, each a token, and which describe the row."""

import re
from collections.abc import Sequence
from itertools import combinations
from os.path import commonprefix
from string import ascii_uppercase

from logitlab.readers.common.names import VALUE_ROLES, Role, describes_a_row, names_a_measure
from logitlab.readers.tables.sheet import (
    Sheet,
    SheetColumn,
    are_decimals,
    are_integers,
    counts_up,
    rows_add_up,
)

MOST_MEASURES = 20  # a table with more columns of numbers has a token in each

_NAMES_TOKENS = re.compile(r"tok|word|vocab|piece", re.IGNORECASE)


def option_columns(sheet: Sheet, value_roles: Sequence[Role]) -> tuple[dict[SheetColumn, str], Role | None]:
    """Each option's token, and what the names call the values. Empty if each row is a token."""
    lists_tokens = _header_lists_tokens(sheet)
    if any(map(_holds_tokens, sheet.columns[:MOST_MEASURES])) and not lists_tokens:
        return {}, None
    columns = _without_row_labels(sheet)
    role = next((role for role in value_roles if any(column.role == role for column in columns)), None)
    family = [column for column in columns if role and column.role == role]
    if len(family) > 1 and all(own := _own_parts([column.name for column in family])):
        tokens = dict(zip(family, own, strict=True))
        return {column: tokens[column] for column in _without_extras(family)}, role
    options = _whole_distribution(sheet) or _without_measures(sheet, columns)
    if not options and (lists_tokens or not role):
        options = columns
    return {column: column.name for column in _without_extras(options)}, None


def could_describe_rows(sheet: Sheet, column: SheetColumn) -> bool:
    """A column such as `label` or `id` holds whole numbers. With decimals, that word is a token."""
    if column.name.lower() in ("no", "#"):  # these are tokens far more often than they number the rows
        numbers_rows = column.number == 1 or (sheet.height > 1 and counts_up(column.cells))
        if not numbers_rows or any(other.name.lower() == "yes" for other in sheet.columns):
            return False
    if column.role == "other":
        return bool(sheet.words)
    if not describes_a_row(column.name) or not are_integers(column.cells):
        return False
    if sheet.height > 1 or column.role == "position":
        return True
    return are_decimals([other.cells[0] for other in sheet.numeric if other is not column])


def _without_row_labels(sheet: Sheet) -> list[SheetColumn]:
    """Options stand together, so a `label` between two of them is a token, unless many rows say otherwise."""
    columns = [column for column in sheet.numeric if column.name]

    def is_plain(at: int) -> bool:
        return not describes_a_row(columns[at].name) and not names_a_measure(columns[at].name)

    places, inside = range(len(columns)), range(0)
    if sheet.height < 3 or len(columns) > 100:
        first = next(filter(is_plain, places[:MOST_MEASURES]), MOST_MEASURES)
        last = next(filter(is_plain, places[::-1][:MOST_MEASURES]), len(places) - MOST_MEASURES)
        inside = range(first, last)
    return [each for at, each in enumerate(columns) if at in inside or not could_describe_rows(sheet, each)]


def _header_lists_tokens(sheet: Sheet) -> bool:
    """Among many other words, over few rows of numbers, even `token` and `logit` are tokens."""
    words, named = set(sheet.unexplained), sum(bool(column.name) for column in sheet.numeric)
    if len(words) * 2 <= named:
        return False
    if sheet.height == 1 or named > MOST_MEASURES:
        return True
    has_ids = not words.issuperset(sheet.with_role("token", "id"))
    has_values = not words.issuperset(sheet.with_role(*VALUE_ROLES))
    return not has_ids and (len(words) >= 2 * sheet.height if has_values else len(words) > 2)


def _holds_tokens(column: SheetColumn) -> bool:
    is_named_so = column.role in ("token", "id") and bool(_NAMES_TOKENS.search(column.name))
    return is_named_so and not (column.is_numeric and are_decimals(column.cells))


def _whole_distribution(sheet: Sheet) -> list[SheetColumn]:
    """Columns of decimals that add up to 1 together are all tokens, whatever they are called."""
    columns = sheet.numeric
    if not 2 < len(columns) < 100 or not all(are_decimals(column.cells) for column in columns):
        return []
    return columns if rows_add_up(columns, tolerance=0.001) else []


def _without_extras(columns: list[SheetColumn]) -> list[SheetColumn]:
    """Leaves out whole numbers and measures such as `entropy`, if the rest adds up to 1."""
    kept = [column for column in columns if not are_integers(column.cells) and column.role != "other"]
    return kept if 1 < len(kept) < len(columns) and rows_add_up(kept) else columns


def _own_parts(names: Sequence[str]) -> list[str]:
    """`A` and `B`, of `prob_A` and `prob_B`."""
    start = re.sub(r"[^\W_]+$|^[^\W_]*$", "", commonprefix(names)) or commonprefix(names)  # noqa: RUF071
    end = re.sub(r"^[^\W_]+", "", commonprefix([name[::-1] for name in names])[::-1])  # noqa: RUF071
    return [name[len(start) : len(name) - len(end)] for name in names] if start or end else [""]


def _without_measures(sheet: Sheet, columns: list[SheetColumn]) -> list[SheetColumn]:
    """The options alone, where their letters or their sums set them apart from columns such as `score`."""
    if not 2 < len(columns) <= 30 or not (sheet.words or sheet.height > 1) or rows_add_up(columns):
        return []
    plain = [column for column in columns if not names_a_measure(column.name)]
    if len(plain) < 2:
        return []
    if _are_lettered(plain) or rows_add_up(plain):
        return plain
    runs = [plain[start:end] for start, end in combinations(range(len(plain) + 1), 2) if end - start > 1]
    for run in sorted(runs, key=len, reverse=True):
        # A few logits can add up to 1 by chance, but not in row after row.
        # Logprobs do not count, since they still add up without their unlikeliest tokens.
        if (_are_lettered(run) or sheet.height > 2) and rows_add_up(run, 0.011, logs=False):
            return run
    prompts = [column.cells for column in sheet.words if column.role == "prompt"]
    if prompts and len(set(prompts[0])) == sheet.height > 1 and sheet.with_role(*VALUE_ROLES):
        return [column for column in columns if column.role not in VALUE_ROLES]
    return []


def _are_lettered(columns: list[SheetColumn]) -> bool:
    return [column.name.upper() for column in columns] == list(ascii_uppercase[: len(columns)])
