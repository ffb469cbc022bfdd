"""Tables with a row for each position and a column for each token."""

from collections.abc import Sequence

import numpy as np

from logitlab.core.candidates import Floats
from logitlab.readers.common.input_file import InputFile
from logitlab.readers.common.names import describes_a_row
from logitlab.readers.common.numerals import NotANumber, to_numbers
from logitlab.readers.common.raw import RawPosition, RawSource, WrittenAs, brief
from logitlab.readers.tables.option_columns import option_columns
from logitlab.readers.tables.sheet import (
    SAMPLE_ROWS,
    TOTAL,
    Sheet,
    adds_up,
    are_decimals,
    are_integers,
    counts_up,
    numbers_in,
)
from logitlab.storage import limits


def read_wide(sheet: Sheet, file: InputFile) -> RawSource | None:
    """None for a table with a row for each token."""
    if sheet.header is None:
        columns = _bare_options(sheet)
        return _rows_as_positions(sheet, columns, None, None, file) if columns else None
    options = option_columns(sheet, file.roles)
    if len(options.columns) < 2 or not _rows_are_positions(sheet, options.columns):
        return None
    return _rows_as_positions(sheet, options.columns, tuple(options.tokens), options.scale, file)


def _bare_options(sheet: Sheet) -> list[int]:
    """Of a table of numbers alone, all but the columns that are ranks, ids or the rows' labels."""
    if sheet.words or len(sheet.numeric) < 2:
        return []
    if sheet.height == 1:
        return sheet.numeric
    if len(sheet.numeric) < 5:
        whole = [at for at in sheet.numeric if are_integers(sheet.columns[at])]
        rest = [at for at in sheet.numeric if at not in whole]
        if len(rest) == 1 and are_decimals(sheet.columns[rest[0]]):
            return []
    first, *others = sheet.numeric
    if (
        len(others) > 1
        and counts_up(sheet.columns[first])
        and are_decimals([sheet.columns[at][0] for at in others])
    ):
        return others
    return sheet.numeric


def _rows_are_positions(sheet: Sheet, columns: list[int]) -> bool:
    """The other reading is a row for each token, and a column for each model or measure."""
    if sheet.height == 1 or len(columns) > 20 or adds_up(sheet, columns, axis=0):
        return True
    if sum(adds_up(sheet, [at], axis=1) for at in columns) * 2 >= len(columns):
        return False
    if any(_is_the_answer(sheet, at, columns) for at in sheet.filled if at not in columns):
        return True
    if not sheet.words:
        return len(columns) > 2 or not any(are_integers(sheet.columns[at]) for at in columns)
    return not any(_could_name_tokens(sheet, at) for at in sheet.words)


def _is_the_answer(sheet: Sheet, at: int, options: list[int]) -> bool:
    """Whether a column picks one of the options for each row, by its name or by its number."""
    cells = {str(cell).strip().lower() for cell in sheet.columns[at][:SAMPLE_ROWS]}
    if cells <= {sheet.names[option].lower() for option in options}:
        return True
    is_named_so = sheet.roles[at] in (None, "token") and describes_a_row(sheet.names[at])
    return is_named_so and cells <= set(map(str, range(len(options) + 1)))


def _could_name_tokens(sheet: Sheet, at: int) -> bool:
    if sheet.roles[at] in ("prompt", "position") or (
        sheet.roles[at] is None and describes_a_row(sheet.names[at])
    ):
        return False
    cells = [str(cell).strip() for cell in sheet.columns[at][:SAMPLE_ROWS]]
    has_sentences = any(
        sum(" " in str(cell).strip() for cell in sheet.columns[each][:SAMPLE_ROWS]) * 2 > len(cells)
        for each in sheet.words
    )
    return not has_sentences and len(set(cells)) * 4 > len(cells) * 3


def _rows_as_positions(
    sheet: Sheet, columns: list[int], tokens: tuple[str, ...] | None, scale: WrittenAs | None, file: InputFile
) -> RawSource:
    limits.check_count(sheet.height, limits.MAX_POSITIONS, "positions", file.name)
    if tokens and len(set(tokens)) == 1:
        raise file.error(
            f"every column is headed {brief(tokens[0])}", "Give one header line, which names the tokens"
        )
    matrix, percent = _matrix(sheet, columns, tokens, file)
    if (
        sheet.lines
        and sheet.height > 2
        and any(TOTAL.fullmatch(str(sheet.columns[at][-1])) for at in sheet.words)
    ):
        sheet.notes.append(f"Line {sheet.lines[-1]} is a total and was skipped.")
        matrix = matrix[:-1]
    raw = RawSource(
        sheet.kind, [RawPosition(row, tokens) for row in matrix], "percent" if percent else scale, sheet.notes
    )
    for row in np.flatnonzero(~(matrix.max(1) < np.inf))[:1] if sheet.lines else ():
        raw.positions[row].lines = [(sheet.lines or ())[row]] * len(columns)
    prompts = [
        at for at in sheet.words if sheet.roles[at] == "prompt" or " " in str(sheet.columns[at][0]).strip()
    ]
    for position, prompt in zip(raw.positions, sheet.columns[prompts[0]] if prompts else (), strict=False):
        position.prompt, position.starts_text = str(prompt), True
    if sheet.height > 1:
        raw.notes.append("Each row was read as a position; a header such as token,logit changes that.")
    if others := sorted(set(sheet.filled) - set(columns)):
        raw.notes.append(f"These columns are not tokens: {', '.join(map(sheet.label, others[:6]))}.")
    return raw


def _matrix(
    sheet: Sheet, columns: list[int], tokens: Sequence[str] | None, file: InputFile
) -> tuple[Floats, bool]:
    """All cells as one column, so that one style of number holds for the whole table."""
    cells = [cell for row in zip(*(sheet.columns[at] for at in columns), strict=True) for cell in row]
    try:
        numbers, percent = to_numbers(cells, file.counting)
    except NotANumber as error:
        row = error.row // len(columns)
        lines = sheet.lines and [sheet.lines[row]] * len(columns)
        numbers_in([sheet.columns[at][row] for at in columns], tokens, lines, file)
        raise file.error(
            f"a value is {error.why}", "Write all rows alike", lines[0] if lines else None
        ) from None
    return numbers.reshape(-1, len(columns)), percent
