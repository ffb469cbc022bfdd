"""Spreadsheets: .xlsx, .xls and .ods."""

import io

from logitlab.readers.binary.arrays import check_unpacked_size, member_sizes
from logitlab.readers.common.input_file import InputFile
from logitlab.readers.common.numerals import is_number
from logitlab.readers.common.raw import RawSource, brief, briefly
from logitlab.readers.tables.reader import read_cells
from logitlab.storage import limits


def recognises(data: bytes) -> bool:
    members = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"} & member_sizes(data).keys()
    return bool(members) or data.startswith(b"\xd0\xcf\x11\xe0")


def cells(data: bytes, file: InputFile, notes: list[str], numbers: bool = False) -> list[list[str]]:
    """The rows of the first sheet that holds anything or, with `numbers`, the first that holds several."""
    import python_calamine

    check_unpacked_size(data, limits.MAX_TEXT, file)
    name, rows = "", []
    try:
        book = python_calamine.load_workbook(io.BytesIO(data))
        named = (book.get_sheet_by_name(each, load_merged_cells=False) for each in book.sheet_names)
        sheets = [sheet for sheet in named if sheet.height]
        for sheet in sheets:
            limits.check_count(sheet.total_height * sheet.total_width, limits.MAX_CELLS, "cells", file.name)
            name, rows = sheet.name, sheet.to_python(skip_empty_area=False)
            if not numbers or sum(is_number(cell) for row in rows[:100] for cell in row) > 1:
                break
    except python_calamine.CalamineError as error:
        raise file.error(
            f"this workbook cannot be read ({brief(str(error), 80)})", "Save it again, or save a sheet as CSV"
        ) from None
    if len(sheets) > 1:
        others = briefly([sheet.name for sheet in sheets if sheet.name != name])
        notes.append(f"The sheet {brief(name)} was read, and not {others}; save another as CSV.")
    # A spreadsheet holds every number as a float, the token 7 among them.
    return [
        [str(cell).removesuffix(".0") if type(cell) is float else str(cell) for cell in row] for row in rows
    ]


def read(data: bytes, file: InputFile) -> RawSource:
    notes: list[str] = []
    raw = read_cells(cells(data, file, notes, numbers=True), "spreadsheet", file)
    raw.notes += notes
    return raw
