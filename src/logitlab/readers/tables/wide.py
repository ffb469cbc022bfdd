"""Tables with a row for each position and a column for each token."""

import numpy as np

from logitlab.readers.common.doubts import read_as_a_token
from logitlab.readers.common.input_file import InputFile
from logitlab.readers.common.names import SCALES, VALUE_ROLES, describes_a_row, names_an_answer
from logitlab.readers.common.raw import RawPosition, RawSource, WrittenAs, brief
from logitlab.readers.tables.option_columns import MOST_MEASURES, could_describe_rows, option_columns
from logitlab.readers.tables.sheet import (
    IF_WIDE,
    TOTAL,
    Sheet,
    SheetColumn,
    are_decimals,
    are_integers,
    counts_up,
    numbers_in,
    rows_add_up,
)
from logitlab.storage import limits


def read_wide(sheet: Sheet, file: InputFile) -> RawSource | None:
    """None for a table with a row for each token."""
    if sheet.header is None:
        columns = _bare_options(sheet)
        return _rows_as_positions(sheet, columns, None, None, file) if columns else None
    options, role = option_columns(sheet, file.roles)
    if len(options) < 2 or not _rows_are_positions(sheet, options):
        return None
    if role is None and len(options) <= MOST_MEASURES:
        doubtful = [each for each in options if each.role in VALUE_ROLES or could_describe_rows(sheet, each)]
        sheet.notes += [read_as_a_token(column.name) for column in doubtful]
    return _rows_as_positions(sheet, list(options), tuple(options.values()), SCALES.get(role), file)


def _bare_options(sheet: Sheet) -> list[SheetColumn]:
    """Of a table of numbers alone, all but the columns that are ranks, ids or the rows' labels."""
    columns = sheet.columns
    if sheet.words or len(columns) < 2:
        return []
    if sheet.height == 1:
        return columns
    if len(columns) < 5:
        rest = [column for column in columns if not are_integers(column.cells)]
        if len(rest) == 1 and are_decimals(rest[0].cells):
            return []
    first, *others = columns
    is_numbered = counts_up(first.cells) and are_decimals([column.cells[0] for column in others])
    return others if is_numbered and len(others) > 1 else columns


def _rows_are_positions(sheet: Sheet, options: dict[SheetColumn, str]) -> bool:
    """The other reading is a row for each token, and a column for each model or measure."""
    if sheet.height == 1 or len(options) > MOST_MEASURES or rows_add_up(list(options)):
        return True
    if sum(map(_is_a_distribution, options)) * 2 >= len(options):
        return False
    if any(
        _is_the_answer(column, list(options.values())) for column in sheet.columns if column not in options
    ):
        return True
    if not sheet.words:
        # Of two columns, one of whole numbers is the other's ids, unless each row has a position of its own.
        whole = sum(are_integers(column.cells) for column in options)
        has_steps = any(len(set(column.cells)) == sheet.height for column in sheet.with_role("position"))
        return len(options) > 2 or whole == 0 or has_steps or (whole == 2 and len(sheet.columns) > 2)
    has_sentences = any(
        sum(" " in cell.strip() for cell in column.sample) * 2 > len(column.sample) for column in sheet.words
    )
    return has_sentences or not any(_could_name_tokens(sheet, column) for column in sheet.words)


def _is_a_distribution(column: SheetColumn) -> bool:
    """Small whole numbers, such as 0 and 1, add up by chance. Whole percentages do not."""
    return column.adds_up and any(number > 10 or not number.is_integer() for number in column.sample_numbers)


def _is_the_answer(column: SheetColumn, tokens: list[str]) -> bool:
    """Whether a column picks one of the tokens for each row, by its name or by its number."""
    cells = {cell.strip().lower() for cell in column.sample}
    if cells <= set(map(str.lower, tokens)):
        return True
    is_named_so = column.role in (None, "token") and describes_a_row(column.name)
    return is_named_so and cells <= set(map(str, range(len(tokens) + 1)))


def _could_name_tokens(sheet: Sheet, column: SheetColumn) -> bool:
    is_lone_answer = sheet.words == [column] and names_an_answer(column.name)  # as in `choice,gpt2,llama`
    is_about_rows = column.role is None and describes_a_row(column.name) and not is_lone_answer
    if is_about_rows or column.role in ("prompt", "position"):
        return False
    return len(set(map(str.strip, column.sample))) * 4 > len(column.sample) * 3


def _rows_as_positions(
    sheet: Sheet,
    options: list[SheetColumn],
    tokens: tuple[str, ...] | None,
    scale: WrittenAs | None,
    file: InputFile,
) -> RawSource:
    limits.check_count(sheet.height, limits.MAX_POSITIONS, "positions", file.name)
    if tokens and len(set(tokens)) == 1:
        raise file.error(
            f"every column is headed {brief(tokens[0])}", "Give one header line, which names the tokens"
        )
    # All cells are read together, so that one style of number holds for the whole table.
    cells = [cell for row in zip(*(column.cells for column in options), strict=True) for cell in row]
    numbers, percent = numbers_in(cells, tokens, sheet.lines, file, len(options))
    matrix, lines, notes = numbers.reshape(-1, len(options)), sheet.lines, sheet.notes
    if lines and sheet.height > 2 and any(TOTAL.fullmatch(str(column.cells[-1])) for column in sheet.words):
        notes.append(f"Line {lines[-1]} is a total and was skipped.")
        matrix = matrix[:-1]
    positions = [RawPosition(row, tokens) for row in matrix]
    faulty = np.flatnonzero(~(matrix.max(1) < np.inf))
    if lines and len(faulty):  # only this row's line will be asked for, by the message that refuses it
        positions[faulty[0]].lines = [lines[faulty[0]]] * len(options)
    prompts = [each.cells for each in sheet.words if each.role == "prompt" or " " in each.sample[0].strip()]
    for position, prompt in zip(positions, prompts[0] if prompts else (), strict=False):
        position.start_text(str(prompt))
    if sheet.height > 1:
        notes.append("Each row was read as a position; a header such as token,logit changes that.")
    if others := sorted(set(sheet.columns) - set(options), key=lambda column: column.number):
        way_out = f"; {IF_WIDE}" if any(column.name and column.is_numeric for column in others) else "."
        notes.append(f"These columns are not tokens: {', '.join(map(str, others[:6]))}{way_out}")
    return RawSource(sheet.kind, positions, "percent" if percent else scale, notes)
