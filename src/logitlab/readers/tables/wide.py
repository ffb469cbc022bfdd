"""Tables with a row for each position and a column for each token."""

from collections.abc import Sequence

import numpy as np

from logitlab.core.candidates import Floats
from logitlab.readers.common.doubts import read_as_a_token
from logitlab.readers.common.input_file import InputFile
from logitlab.readers.common.names import VALUE_ROLES, describes_a_row, names_an_answer
from logitlab.readers.common.numerals import NotANumber, to_numbers
from logitlab.readers.common.raw import RawPosition, RawSource, WrittenAs, brief
from logitlab.readers.tables.option_columns import MOST_MEASURES, Options, could_describe_rows, option_columns
from logitlab.readers.tables.sheet import (
    IF_WIDE,
    SAMPLE_ROWS,
    TOTAL,
    Cells,
    Sheet,
    are_decimals,
    are_integers,
    column_adds_up,
    counts_up,
    numbers_in,
    rows_add_up,
    sampled,
)
from logitlab.storage import limits


def read_wide(sheet: Sheet, file: InputFile) -> RawSource | None:
    """None for a table with a row for each token."""
    if sheet.header is None:
        columns = _bare_options(sheet)
        return _rows_as_positions(sheet, columns, None, None, file) if columns else None
    options = option_columns(sheet, file.roles)
    if len(options.columns) < 2 or not _rows_are_positions(sheet, options):
        return None
    if len(options.columns) <= MOST_MEASURES:
        sheet.notes += [
            read_as_a_token(token)
            for at, token in zip(options.columns, options.tokens, strict=True)
            if token == sheet.names[at] and (sheet.roles[at] in VALUE_ROLES or could_describe_rows(sheet, at))
        ]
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


def _rows_are_positions(sheet: Sheet, options: Options) -> bool:
    """The other reading is a row for each token, and a column for each model or measure."""
    columns = options.columns
    if sheet.height == 1 or len(columns) > MOST_MEASURES or rows_add_up(sheet, columns):
        return True
    cells = [sheet.columns[at] for at in columns]
    if sum(column_adds_up(each) and _has_fractions(each) for each in cells) * 2 >= len(columns):
        return False
    if any(_is_the_answer(sheet, at, options.tokens) for at in sheet.filled if at not in columns):
        return True
    if not sheet.words:
        # Of two columns, one of whole numbers is the other's ids, unless the rows are numbered as well.
        whole = sum(map(are_integers, cells))
        return len(columns) > 2 or whole == 0 or (whole == 2 and len(sheet.numeric) > 2)
    return not any(_could_name_tokens(sheet, at) for at in sheet.words)


def _has_fractions(cells: Cells) -> bool:
    """Small whole numbers, such as 0 and 1, add up by chance. Whole percentages do not."""
    return any(number > 10 or not number.is_integer() for number in sampled(cells))


def _is_the_answer(sheet: Sheet, at: int, options: list[str]) -> bool:
    """Whether a column picks one of the options for each row, by its name or by its number."""
    cells = {str(cell).strip().lower() for cell in sheet.columns[at][:SAMPLE_ROWS]}
    if cells <= set(map(str.lower, options)):
        return True
    is_named_so = sheet.roles[at] in (None, "token") and describes_a_row(sheet.names[at])
    return is_named_so and cells <= set(map(str, range(len(options) + 1)))


def _could_name_tokens(sheet: Sheet, at: int) -> bool:
    role, name = sheet.roles[at], sheet.names[at]
    is_lone_answer = sheet.words == [at] and names_an_answer(name)  # as in `choice,gpt2,llama`
    if role in ("prompt", "position") or (role is None and describes_a_row(name) and not is_lone_answer):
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
        way_out = f"; {IF_WIDE}" if any(sheet.names[at] for at in others if at in sheet.numeric) else "."
        raw.notes.append(f"These columns are not tokens: {', '.join(map(sheet.label, others[:6]))}{way_out}")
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
