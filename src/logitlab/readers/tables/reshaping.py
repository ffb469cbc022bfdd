"""Tables that are first put into the usual shape: sideways ones, numbered columns, and pandas' own forms."""

import re
from collections import defaultdict
from dataclasses import replace

from logitlab.readers.common.input_file import InputFile
from logitlab.readers.common.names import role_of
from logitlab.readers.structures.literals import TUPLE, Parser
from logitlab.readers.tables.layouts import MARKDOWN
from logitlab.readers.tables.sheet import (
    SAMPLE_ROWS,
    Cells,
    Sheet,
    are_decimals,
    column_adds_up,
    counts_up,
    sampled,
)

FARTHEST_RUNNER_UP = 30  # below the likeliest token's logit. GPT-2's own logits are all near -100


def reshaped(sheet: Sheet, file: InputFile) -> Sheet:
    for reshape in (_leading_zero, _numbered_header, _multi_index, _sideways, _numbered_pairs):
        if changed := reshape(sheet, file):
            return changed
    return sheet


def _leading_zero(sheet: Sheet, file: InputFile) -> Sheet | None:
    """A 0 above a column of decimals is taken as a value only as the highest of shifted logits."""
    if sheet.header is not None or sheet.lines is None or len(sheet.columns) > 1 or file.counting:
        return None
    top, *below = sheet.columns[0][:SAMPLE_ROWS]
    if top.strip() != "0" or not below or not all("." in cell or "," in cell for cell in below):
        return None
    doubt = "the 0 could be a value, or the header that pandas writes"
    if column_adds_up(below) or not -FARTHEST_RUNNER_UP < max(sampled(below)) < 0:
        raise file.error(
            doubt,
            "Write it as 0.0 if it is a value, and otherwise replace it with a name such as logit",
            sheet.lines[0],
        )
    sheet.notes.append(
        f"On line {sheet.lines[0]}, {doubt}. It was read as a value; if it is not, take it out."
    )
    return sheet


def _numbered_header(sheet: Sheet, file: InputFile) -> Sheet | None:
    """pandas heads columns that were never named with 0, 1, 2..., and a rating scale has 1, 2, 3..."""
    if sheet.header is not None or sheet.lines is None or sheet.height < 2 or file.counting:
        return None
    top, second = ([str(cells[row]).strip() for cells in sheet.columns] for row in (0, 1))
    if len(top) < 2 or not counts_up(top) or not all(map(str.isdecimal, top)):
        return None
    if len(top) == 2 and counts_up(sheet.columns[0]):
        return None  # token 0 has the value 1
    if top[0] == "1" and not are_decimals(second):
        return None
    sheet.notes.append(
        f"Line {sheet.lines[0]} only counts up and was read as a header; if not, write {top[0]}.0 there."
    )
    columns = [cells[1:] for cells in sheet.columns]
    return replace(sheet, header=top if top[0] == "1" else None, columns=columns, lines=sheet.lines[1:])


def _multi_index(sheet: Sheet, file: InputFile) -> Sheet | None:
    """In Markdown, pandas puts all levels of an index into one column with no name, as `(0, 'the')`."""
    index, *columns = sheet.columns
    if sheet.kind != MARKDOWN.kind or sheet.names[0] or not all(map(TUPLE.fullmatch, index)):
        return None
    if sheet.with_role("token") or (len(sheet.numeric) > 1 and not sheet.with_role(*file.roles)):
        return None  # the tokens are in a column of their own, or in the header
    levels = [Parser(cell, file).value() for cell in index]
    sheet.notes.append(
        "The last level of the index was read as the tokens, and the rest as the position; "
        "reset_index() lets their names decide."
    )
    positions, tokens = [repr(each[:-1]) for each in levels], [each[-1] for each in levels]
    return replace(
        sheet, header=["position", "token", *sheet.names[1:]], columns=[positions, tokens, *columns]
    )


def _sideways(sheet: Sheet, file: InputFile) -> Sheet | None:
    """The names run down the first column: `token` over `logit`, with a column for each token."""
    roles = sheet.roles
    if sheet.header is None or len(roles) < 3 or not (roles[0] == "token" or not sheet.header[0]):
        return None
    labels = [role_of(str(cell)) for cell in sheet.columns[0][:10]]
    named = sum(role is not None for role in roles[1:])
    if not (all(labels) and set(labels) & set(file.roles) and 2 * named < len(roles) - 1):
        return None
    rows = [[name, *cells] for name, cells in zip(sheet.names, sheet.columns, strict=True)]
    header = [str(cell) for cell in (rows[0][0] or "token", *rows[0][1:])]
    if "token" in labels:  # the header only numbers the columns
        header[0] = "rank"
    return replace(sheet, header=header, columns=list(zip(*rows[1:], strict=True)), lines=None)


def _numbered_pairs(sheet: Sheet, file: InputFile) -> Sheet | None:
    """`token_1,prob_1,token_2,prob_2`: a row is a position, and lists its own tokens."""
    if sheet.header is None or not 3 < len(sheet.header) < 500:
        return None
    groups: defaultdict[str, list[int]] = defaultdict(list)
    for at, name in enumerate(sheet.names):
        if number := re.search(r"\d+", name):
            groups[number[0]].append(at)
    pairs, label = [], ""
    for group in groups.values():
        plain = {at: re.sub(r"\d+", " ", sheet.names[at]) for at in group}
        values = [at for role in file.roles for at in group if role_of(plain[at]) == role]
        tokens = [at for at in group if at in sheet.words or role_of(plain[at]) == "token"]
        if values and tokens:
            pairs.append((tokens[0], values[0]))
            label = plain[values[0]]
    if len(pairs) < 2:
        return None
    rows = [
        (row, sheet.columns[token][row], sheet.columns[value][row])
        for row in range(sheet.height)
        for token, value in pairs
        if sheet.columns[token][row] not in ("", None) or sheet.columns[value][row] not in ("", None)
    ]
    if not rows:
        return None
    lines = sheet.lines and [sheet.lines[row] for row, _, _ in rows]
    columns: list[Cells] = list(zip(*rows, strict=True))
    return replace(sheet, header=["position", "token", label], columns=columns, lines=lines)
