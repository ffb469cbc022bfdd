"""Tables that are first put into the usual shape: sideways ones, numbered columns, and pandas' own header."""

import re
from collections import defaultdict

from logitlab.readers.common.input_file import InputFile
from logitlab.readers.common.names import role_of
from logitlab.readers.tables.sheet import Sheet, are_decimals, are_integers, counts_up


def reshaped(sheet: Sheet, file: InputFile) -> Sheet:
    return _numbered_header(sheet, file) or _sideways(sheet, file) or _numbered_pairs(sheet, file) or sheet


def _numbered_header(sheet: Sheet, file: InputFile) -> Sheet | None:
    """pandas heads columns that were never named with 0, 1, 2..., and a rating scale has 1, 2, 3..."""
    if sheet.header is not None or sheet.lines is None or sheet.height < 2 or file.counting:
        return None
    top, second = ([str(cells[row]).strip() for cells in sheet.columns] for row in (0, 1))
    if top == ["0"] and all("." in cell or "," in cell for cell in sheet.columns[0][1:200]):
        raise file.error(
            "the 0 could be a value, or the header that pandas writes",
            "Write it as 0.0 if it is a value, and otherwise replace it with a name such as logit",
            sheet.lines[0],
        )
    if len(top) < 2 or not counts_up(top) or not are_integers(top):
        return None
    if len(top) == 2 and counts_up(sheet.columns[0]):
        return None  # token 0 has the value 1
    if top[0] == "1" and not are_decimals(second):
        return None
    note = f"Line {sheet.lines[0]} only counts up and was read as a header; if not, write {top[0]}.0 there."
    columns = [cells[1:] for cells in sheet.columns]
    header = top if top[0] == "1" else None
    return Sheet(sheet.kind, header, columns, sheet.lines[1:], [*sheet.notes, note], sheet.exact)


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
    return Sheet(sheet.kind, header, list(zip(*rows[1:], strict=True)), None, sheet.notes, sheet.exact)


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
    return Sheet(
        sheet.kind,
        ["position", "token", label],
        list(zip(*rows, strict=True)),
        lines,
        sheet.notes,
        sheet.exact,
    )
