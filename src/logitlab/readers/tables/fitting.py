"""Which layout a text has, and where its header is, judged from its first lines."""

import re
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

from logitlab.readers.common.names import describes_a_row, role_of
from logitlab.readers.common.numerals import is_number
from logitlab.readers.tables import layouts
from logitlab.readers.tables.layouts import Layout, Unsplittable
from logitlab.readers.tables.sheet import are_decimals, are_integers, counts_up

_SAMPLE_ROWS = 60
SAMPLE_CHARACTERS = 20_000
_LONGEST_SAMPLE = 10_000_000


@dataclass
class LayoutFit:
    layout: Layout
    header: int | None  # its place among the rows
    first: int  # the place of the first row of data
    score: tuple[int, int]  # the kinds of column that its header names, then the rows that it splits


def best_fit(text: str, choices: list[Layout]) -> LayoutFit | None:
    text = text.lstrip("\n")
    # A header that lists a whole vocabulary is one very long line.
    second_line_end = text.find("\n", text.find("\n") + 1)
    two_lines = len(text) if second_line_end < 0 else second_line_end
    sample = text[: max(min(two_lines, _LONGEST_SAMPLE), SAMPLE_CHARACTERS)]
    lines = [cells[0] for _, cells in islice(layouts.COLUMN.split(sample), _SAMPLE_ROWS)]
    if len(text) > len(sample) and len(lines) > 2:
        lines.pop()
    if column := _single_column(lines):
        return column
    # `maple 3,2` also splits at its comma, into a token that ends in a number and a whole number.
    if all(re.search(r"\S\s+[-−]?\d+(,\d+)?%?$", line) for line in lines[1:] or lines) and len(choices) > 1:
        decimal = not any(re.search(r",\s+[-−]?\d+%?$", line) for line in lines)
        choices = [layout for layout in choices if not (decimal and layout is layouts.COMMAS)]
    fits = []
    for layout in choices:
        rows = []
        with suppress(Unsplittable):  # the sample may end inside a cell; a real fault is reported later
            for _, cells in islice(layout.split(sample), _SAMPLE_ROWS):
                rows.append(cells)
        if fit := _fit(layout, rows):
            fits.append(fit)
    return max(fits, key=lambda fit: fit.score, default=None)


def _single_column(lines: list[str]) -> LayoutFit | None:
    numbers = [is_number(line) and not re.search(r"\d[ \t]+\d", line) for line in lines]
    if not any(numbers):
        return None
    first = numbers.index(True)
    if sum(numbers) * 2 <= len(lines) - first or first > 5:
        return None
    if any(re.search(r"\S[\s,;:=]+[-−]?[\d.]+$", line) for line in lines[1:first]):
        return None
    if any("," in line for line in lines[first:]):
        # `3,2` is two cells if the header has a comma or, with no header, if the 3 could be a token id.
        heads = [line.partition(",")[0] for line in lines[first:]]
        like_ids = len(set(heads)) == len(heads) and all(map(str.isdecimal, heads))
        is_two_cells = "," in lines[first - 1] if first else like_ids and all("," in line for line in lines)
        if is_two_cells:
            return None
    return LayoutFit(layouts.COLUMN, first - 1 if first else None, first, (0, 0))


def is_data(cells: list[str]) -> bool:
    return len(cells) > 1 and any(map(is_number, cells))


def _fit(layout: Layout, rows: list[list[str]]) -> LayoutFit | None:
    data = [is_data(cells) for cells in rows]
    # Where a separator splits the rows, a cell that is no number is a fault to report. Splitting at spaces
    # instead would hide it in the token.
    fitting = data if layout.loose else [len(cells) > 1 for cells in rows]
    headers = []
    for at, cells in enumerate(rows[:30]):
        filled = [cell for cell in cells if cell.strip()]
        if data[at] or len(cells) < 2 or (len(filled) < 2 and cells[0].strip()):
            continue
        if layout.loose and "|" in cells:  # a Markdown header also splits at its spaces
            return None
        roles = set(map(role_of, filled)) - {None}
        followed = (
            at + 1 < len(rows) and data[at + 1] and (not layout.loose or len(rows[at + 1]) >= len(cells))
        )
        if (len(roles) > 1 and (not layout.loose or len(roles) * 2 > len(cells))) or (roles and followed):
            headers.append((len(roles), followed, -at))
    if headers:
        known, _, place = max(headers)
        below = data[1 - place :]
        if sum(below) * 2 >= len(below) or layout.exact:
            return LayoutFit(layout, -place, 1 - place, (known, sum(fitting[1 - place :])))
    if not any(data):
        return None
    first = data.index(True)
    if len(rows) > 1 and (_has_pandas_header(rows, layout) or _heads_with_digits(rows)):
        return LayoutFit(layout, 0, 1, (0, sum(fitting)))
    named = first > 0 and len(rows[first - 1]) == len(rows[first]) and bool(rows[first - 1][-1].strip())
    named = named or (first > 0 and layout.loose and has_row_labels(rows[first:], rows[first - 1]))
    if sum(data) * 2 < len(data) - first:
        return None
    return LayoutFit(layout, first - 1 if named else None, first, (0, sum(fitting)))


def _has_pandas_header(rows: list[list[str]], layout: Layout) -> bool:
    """pandas numbers the columns that were never named, and leaves its index without a name."""
    if layout.loose:
        return rows[0] == list(map(str, range(len(rows[1]) - 1)))
    return rows[0][:2] == ["", "0"] or "Unnamed: 0" in rows[0][:2]


def _heads_with_digits(rows: list[list[str]]) -> bool:
    """`question,1,2,3` and `the,7,cat` are headers, though they hold numbers, if numbers stand under them."""
    top, *below = rows
    if len(top) < 3 or not is_data(top) or any(len(cells) != len(top) for cells in below):
        return False
    columns = list(zip(top, zip(*below, strict=True), strict=True))
    numeric = [(name, cells) for name, cells in columns if all(map(is_number, cells))]
    if len({name for name, _ in numeric if not is_number(name)}) > 1:  # a row has only one token
        return True
    options = [name for name, cells in numeric if are_decimals(cells)]
    digits = [name for name in top if is_number(name)]
    words = [name for name in top if not is_number(name)]
    if len(options) < 2 or not words or not are_integers(digits):
        return False
    is_a_scale = len(digits) > 1 and counts_up(digits)
    return is_a_scale or any(name in options or role_of(name) or describes_a_row(name) for name in words)


def has_row_labels(rows: list[list[str]], header: list[str]) -> bool:
    """pandas and R print an index column that the header does not name."""
    width = len(header)
    labelled = [cells for cells in rows[:_SAMPLE_ROWS] if len(cells) > width]
    is_numbered = all(
        cells[0].strip(" .)").isdecimal()
        for cells in rows[:_SAMPLE_ROWS]
        if is_data(cells) and cells[0][:1] != "["
    )
    only_values = (width > 1 or header == ["0"]) and all(
        len(cells) == width + 1 and all(map(is_number, cells[1:])) for cells in labelled
    )
    return len(labelled) * 2 > len(rows[:_SAMPLE_ROWS]) and (is_numbered or only_values)
