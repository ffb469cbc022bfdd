"""Tables that are first put into the usual shape: sideways ones, numbered columns, and pandas' own forms."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from logitlab.readers.common.input_file import InputFile
from logitlab.readers.common.names import role_of
from logitlab.readers.structures.literals import TUPLE, Parser
from logitlab.readers.tables.layouts import MARKDOWN
from logitlab.readers.tables.sheet import SAMPLE_ROWS, Sheet, SheetColumn, are_decimals, counts_up

FARTHEST_RUNNER_UP = 30  # below the likeliest token's logit. GPT-2's own logits are all near -100


def reshaped(sheet: Sheet, file: InputFile) -> Sheet:
    if sheet.header is not None:
        return _multi_index(sheet, file) or _sideways(sheet, file) or _numbered_pairs(sheet, file) or sheet
    if sheet.lines is None or sheet.height < 2 or file.counting:
        return sheet
    if len(sheet.cells) == 1:
        _check_leading_zero(sheet, sheet.lines[0], file)
    return _numbered_header(sheet, sheet.lines) or sheet


def _check_leading_zero(sheet: Sheet, line: int, file: InputFile) -> None:
    """A 0 above a column of decimals is taken as a value only as the highest of shifted logits."""
    top, *cells = sheet.cells[0][:SAMPLE_ROWS]
    if top.strip() != "0" or not all("." in cell or "," in cell for cell in cells):
        return
    doubt, below = "the 0 could be a value, or the header that pandas writes", SheetColumn("", cells)
    if below.adds_up or not -FARTHEST_RUNNER_UP < max(below.sample_numbers) < 0:
        hint = "Write it as 0.0 if it is a value, and otherwise replace it with a name such as logit"
        raise file.error(doubt, hint, line)
    sheet.notes.append(f"On line {line}, {doubt}. It was read as a value; if it is not, take it out.")


def _numbered_header(sheet: Sheet, lines: Sequence[int]) -> Sheet | None:
    """pandas heads columns that were never named with 0, 1, 2..., and a rating scale has 1, 2, 3..."""
    top, second = ([str(cells[row]).strip() for cells in sheet.cells] for row in (0, 1))
    if len(top) < 2 or not counts_up(top) or not all(map(str.isdecimal, top)):
        return None
    if len(top) == 2 and counts_up(sheet.cells[0]):
        return None  # token 0 has the value 1
    if top[0] == "1" and not are_decimals(second):
        return None
    sheet.notes.append(
        f"Line {lines[0]} only counts up and was read as a header; if not, write {top[0]}.0 there."
    )
    below = [cells[1:] for cells in sheet.cells]
    return replace(sheet, header=top if top[0] == "1" else None, cells=below, lines=lines[1:])


def _multi_index(sheet: Sheet, file: InputFile) -> Sheet | None:
    """In Markdown, pandas puts all levels of an index into one column with no name, as `(0, 'the')`."""
    (name, *names), (index, *columns) = sheet.header or [""], sheet.cells
    if sheet.kind != MARKDOWN.kind or name or not all(map(TUPLE.fullmatch, index)):
        return None
    if sheet.with_role("token") or (len(sheet.numeric) > 1 and not sheet.with_role(*file.roles)):
        return None  # the tokens are in a column of their own, or in the header
    levels = [Parser(cell, file).value() for cell in index]
    sheet.notes.append(
        "The last level of the index was read as the tokens, and the rest as the position; "
        "reset_index() lets their names decide."
    )
    positions, tokens = [repr(each[:-1]) for each in levels], [each[-1] for each in levels]
    return replace(sheet, header=["position", "token", *names], cells=[positions, tokens, *columns])


def _sideways(sheet: Sheet, file: InputFile) -> Sheet | None:
    """The names run down the first column: `token` over `logit`, with a column for each token."""
    corner, *tokens = sheet.header or [""]
    if len(tokens) < 2 or (corner and role_of(corner) != "token"):
        return None
    names = [str(cell) for cell in sheet.cells[0]]
    roles = set(map(role_of, names[:10]))
    if (
        None in roles
        or roles.isdisjoint(file.roles)
        or sum(map(bool, map(role_of, tokens))) * 2 >= len(tokens)
    ):
        return None
    # If a row holds the tokens, the header only numbers them.
    corner = "rank" if "token" in roles else corner or "token"
    rows = zip(*sheet.cells[1:], strict=True)
    return replace(sheet, header=[corner, *names], cells=[tokens, *rows], lines=None)


def _numbered_pairs(sheet: Sheet, file: InputFile) -> Sheet | None:
    """`token_1,prob_1,token_2,prob_2`: a row is a position, and lists its own tokens."""
    if not 3 < len(sheet.cells) < 500:
        return None
    groups: defaultdict[str, list[SheetColumn]] = defaultdict(list)
    for name, cells in zip(sheet.header or (), sheet.cells, strict=True):
        if number := re.search(r"\d+", name):
            groups[number[0]].append(SheetColumn(re.sub(r"\d+", " ", name), cells))
    pairs = []
    for group in groups.values():
        values = [column for role in file.roles for column in group if column.role == role]
        tokens = [
            column
            for column in group
            if column.role == "token" or (any(column.cells) and not column.is_numeric)
        ]
        if values and tokens:
            pairs.append((tokens[0], values[0]))
    rows = [
        (row, token.cells[row], value.cells[row])
        for row in range(sheet.height)
        for token, value in pairs
        if token.cells[row] not in ("", None) or value.cells[row] not in ("", None)
    ]
    if len(pairs) < 2 or not rows:
        return None
    header = ["position", "token", pairs[-1][1].name]
    lines = sheet.lines and [sheet.lines[row] for row, _, _ in rows]
    return replace(sheet, header=header, cells=list(zip(*rows, strict=True)), lines=lines)
