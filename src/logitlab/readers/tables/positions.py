"""A table's cells as positions, once it is known whether its tokens are its rows or its columns."""

import math
import re

import numpy as np

from logitlab.readers.common.input_file import InputFile
from logitlab.readers.common.names import SCALES
from logitlab.readers.common.numerals import to_number
from logitlab.readers.common.raw import RawPosition, RawSource, WrittenAs, brief, briefly
from logitlab.readers.options import Ambiguous
from logitlab.readers.tables.sheet import (
    BLANK,
    Cells,
    Column,
    Sheet,
    are_whole,
    counts_up,
    numbers_in,
    texts_in,
)
from logitlab.storage import limits
from logitlab.storage.spreadsheet import OWN_HEADER, unguard

_TOTAL = re.compile(r"\s*(grand )?(total|totals|sum|summe|gesamt|合计)[: ]*", re.IGNORECASE)
# These names tell positions apart only where their cells repeat. Otherwise they are about each token.
_LOOSE_KEY = re.compile(r"\W*(layer|question|run|model)", re.IGNORECASE)
_ADD_A_HEADER = "Add a header that names the columns, such as token,logit"


def read_option_columns(
    sheet: Sheet,
    options: list[Column],
    names: list[str] | None,
    file: InputFile,
    scale: WrittenAs | None = None,
) -> RawSource:
    """Each row is a position. A blank cell under a name is an option that its row does not have."""
    limits.check_count(sheet.height, limits.MAX_POSITIONS, "positions", file.name)
    if names and len(set(names)) == 1:
        raise file.error(f"every column is headed {brief(names[0])}", "Give one header line, of the tokens")
    rows, lines, notes = list(zip(*(each.cells for each in options), strict=True)), sheet.lines, sheet.notes
    if lines and len(rows) > 2 and any(_TOTAL.fullmatch(str(column.cells[-1])) for column in sheet.words):
        notes.append(f"Line {lines[-1]} is a total and was skipped.")
        rows.pop()
    tokens, prompts = names and tuple(names), sheet.with_role("prompt")
    prompts += [column for column in sheet.words if " " in str(column.cells[0]).strip()]
    raw = RawSource(sheet.kind, [], scale, notes)
    for at, row in enumerate(rows):
        own = tokens or None
        if own and any(cell in BLANK for cell in row) and not all(cell in BLANK for cell in row):
            own = tuple(token for token, cell in zip(own, row, strict=True) if cell not in BLANK)
            row = tuple(cell for cell in row if cell not in BLANK)
            notes.append("Blank cells were read as options that their row does not have.")
        row_lines = lines and [lines[at]] * len(row)
        numbers, percent = numbers_in(row, own, row_lines, file)
        if at and percent != (raw.scale == "percent") and scale != "percent":
            raise file.error("only some rows have a %", "Write all the values alike")
        raw.scale = "percent" if percent else raw.scale
        raw.positions.append(RawPosition(numbers, own, lines=row_lines))
        if prompts:
            raw.positions[-1].start_text(str(prompts[0].cells[at]))
    if len(rows) > 1:
        notes.append("Each row was read as a position; a header such as token,logit changes that.")
    if others := [each.name for each in set(sheet.columns) - set(options) if each.name]:
        notes.append(f"These columns are not tokens: {briefly(sorted(others), 6)}.")
    return raw


def read_token_rows(sheet: Sheet, file: InputFile) -> RawSource:
    for column in sheet.with_role("prompt", "position"):
        if _LOOSE_KEY.match(column.name) and len(set(_filled_down(column.cells))) * 2 > sheet.height:
            column.role = None if not column.is_numeric else "rank"
    values, token = _value_columns(sheet, file), _token_column(sheet, file)
    tokens = texts_in(token.cells, file) if token else None
    keys = sheet.with_role("prompt", "position")
    height = sheet.height - bool(tokens and _ends_in_a_total(sheet, tokens, values[0].cells, file))
    numbered = [each.cells[:height] for each in sheet.with_role("id") if are_whole(each.cells[:height])]
    ids = [int(cell) for cell in numbered[0]] if numbered else None
    groups = _groups([key.cells[:height] for key in keys])
    raw = RawSource(sheet.kind, [], notes=sheet.notes, in_order=len(groups) == height > 1)
    for value in values:
        numbers, percent = numbers_in(value.cells[:height], tokens, sheet.lines, file)
        raw.scale = "percent" if percent else SCALES.get(value.role)
        whole = RawPosition(numbers, tokens and tokens[:height], ids, lines=sheet.lines)
        raw.positions += [whole] if raw.in_order or not groups else _split(whole, groups, keys[0], file)
    raw.top_only = raw.scale == "logits" and len(raw.positions) == 1 and _falls_short(sheet, height)
    return raw


def _value_columns(sheet: Sheet, file: InputFile) -> list[Column]:
    """There are several only under names such as `gpt2` and `llama`, and then each is a position."""
    if named := sheet.with_role(*file.roles):
        rivals = [column for column in named if column.role == named[0].role]
        value = min(rivals, key=lambda column: len(column.name))  # `logit`, and not `scaled_logit`
        if len(set(rivals)) > 1:
            sheet.notes.append(f"Several columns could hold the values; {brief(value.name)} was read.")
        return [value]
    left = [each for each in sheet.numeric if each.role is None]
    if not left:
        wanted = "count" if file.counting else "logit, logprob or probability"
        hint = "; counts go with --counts" if sheet.with_role("count") else ""
        raise file.error(f"no column holds a {wanted}", f"Name the column of numbers {wanted}{hint}")
    if left[0] is sheet.columns[0] and sheet.words and sheet.height > 1 and counts_up(left[0].cells):
        left = left[1:]
        if not left:
            raise file.error("its only column of numbers only counts the rows", "Give each token a value")
    if len(left) > 1 and not file.counting:
        left = [column for column in left if column.name or "%" in str(column.cells[0])] or left
        # A column of whole numbers holds ids, unless they repeat, as positions do.
        left = [each for each in left if each.name or not each.is_whole or each.has_repeats] or left
    if len(left) > 1:
        if not all(column.name for column in left) or len({column.is_whole for column in left}) > 1:
            raise file.error("several columns could hold the values", _ADD_A_HEADER)
        sheet.notes.append(f"Each of the columns {briefly([each.name for each in left])} is a position.")
    return left


def _token_column(sheet: Sheet, file: InputFile) -> Column | None:
    """The one named so, or else the only column of words."""
    if named := sheet.with_role("token"):
        return min(named, key=lambda each: (each.is_numeric, not re.search("(?i)tok|word", each.name)))
    words = [column for column in sheet.words if column.role == "label"]
    words = words or [column for column in sheet.words if column.role in (None, "rank", "id")]
    if len(words) > 1:
        raise file.error("several columns could hold the tokens", _ADD_A_HEADER)
    index = [each for each in sheet.numeric[:1] if not each.name and each.is_whole and sheet.header]
    return next(iter(words or (() if sheet.with_role("id") else index)), None)


def _ends_in_a_total(sheet: Sheet, tokens: Cells, cells: Cells, file: InputFile) -> bool:
    """`total` is a token too. That its value is the sum of the others raises the question, and no more."""
    if not sheet.lines or len(tokens) < 3 or not _TOTAL.fullmatch(tokens[-1]) or file.counting:
        return False
    is_total = file.options.total_row
    if is_total is None:
        *parts, last = map(to_number, cells)
        is_total = last is None
        if last is not None and math.isclose(sum(filter(None, parts)), last, rel_tol=0.011, abs_tol=1e-9):
            raise Ambiguous(
                f"{brief(tokens[-1])} could be a token, or the sum of the rows above it",
                where=f"{file.name}, line {sheet.lines[-1]}",
                hint="Skip it with --total-row, or keep it with --no-total-row",
                choices={
                    "A sum: skip it": file.options._replace(total_row=True),
                    "A token: keep it": file.options._replace(total_row=False),
                },
            )
    if is_total:
        sheet.notes.append(f"Line {sheet.lines[-1]} is a total and was skipped.")
    return is_total


def _falls_short(sheet: Sheet, height: int) -> bool:
    """Logits look whole, but probabilities beside them show when they are only the top few."""
    for column in sheet.with_role("probs", "percent")[:1]:
        shares = [to_number(cell) or 0.0 for cell in column.cells[:height]]
        is_percent = column.role == "percent" or "%" in str(column.cells[0]) or max(shares) > 1
        return 0 < sum(shares) / (100 if is_percent else 1) < 0.95  # rounding can lose a few points
    return False


def _groups(columns: list[Cells]) -> dict[tuple[str, ...], list[int]]:
    """Rows by position."""
    groups: dict[tuple[str, ...], list[int]] = {}
    for row, key in enumerate(zip(*map(_filled_down, columns), strict=True)):
        groups.setdefault(key, []).append(row)
    if len(columns) == 1 and are_whole([key for (key,) in groups]):
        return dict(sorted(groups.items(), key=lambda group: int(group[0][0])))
    return groups


def _split(
    whole: RawPosition, groups: dict[tuple[str, ...], list[int]], key: Column, file: InputFile
) -> list[RawPosition]:
    limits.check_count(len(groups), limits.MAX_POSITIONS, "positions", file.name)
    shared: dict[tuple[str, ...], tuple[str, ...]] = {}  # so that positions of one vocabulary share one tuple
    positions = []
    for (name, *_), rows in groups.items():
        tokens = tuple(whole.tokens[row] for row in rows) if whole.tokens else None
        ids, lines = (each and [each[row] for row in rows] for each in (whole.ids, whole.lines))
        tokens = tokens and shared.setdefault(tokens, tokens)
        position = RawPosition(whole.numbers[rows], tokens, ids, lines=lines)
        if key.role == "prompt":
            position.start_text(name)
        positions.append(position)
    return positions


def _filled_down(cells: Cells) -> list[str]:
    """A blank cell continues the one above, as a merged cell does."""
    above = ""
    return [above if cell in BLANK else (above := str(cell)) for cell in cells]


def is_own_table(sheet: Sheet) -> bool:
    return tuple(name.lower().strip() for name in (sheet.header or ())[: len(OWN_HEADER)]) == OWN_HEADER


def read_own_table(sheet: Sheet, file: InputFile) -> RawSource:
    """logitlab's own rows come in order of rank, and `index` puts them back."""
    column = dict(zip(OWN_HEADER, sheet.cells, strict=False))
    tokens = texts_in(column["token"], file)
    tokens = tuple(map(unguard, tokens)) if sheet.exact else tokens
    # A spreadsheet takes -inf for a formula, and saves it as an error.
    logits = [-math.inf if cell in (*BLANK, "#NAME?") else cell for cell in column["logit"]]
    numbers, _ = numbers_in(column["count"] if file.counting else logits, tokens, sheet.lines, file)
    indices = list(map(int, column["index"])) if are_whole(column["index"]) else []
    if not indices or len(set(indices)) < len(indices):
        raise file.error("an index is repeated, or is not a whole number from 0", "Export the table again")
    order = np.argsort(indices).tolist()
    shares = sum(to_number(cell) or 0.0 for cell in column["measured" if file.counting else "theory"])
    partial = 0 < shares < 0.999 or (not file.counting and max(indices) >= len(indices))
    if partial and file.counting:
        raise file.error(f"its rows hold only {shares:.1%} of the draws", "Export every token, with --all")
    position = RawPosition(numbers[order], tuple(tokens[row] for row in order))
    position.ids = sorted(indices) if partial or file.counting else None
    position.lines = sheet.lines and [sheet.lines[row] for row in order]
    scale: WrittenAs | None = "logits" if numbers.max() > 0 else None  # a reply's export holds logprobs
    notes = ["The table lists only some of the tokens; --all exports every one."] if partial else []
    return RawSource(
        "logitlab table", [position], scale, sheet.notes + notes, top_only=partial, tokens_may_repeat=True
    )
