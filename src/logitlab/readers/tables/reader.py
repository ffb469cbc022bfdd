"""Text to a table: which layout it has, where its header is, and which lines are not rows."""

import csv
import io
import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

from logitlab.display.numbers import counted
from logitlab.readers.common.input_file import InputFile
from logitlab.readers.common.names import role_of
from logitlab.readers.common.numerals import is_number
from logitlab.readers.common.raw import RawSource, brief
from logitlab.readers.structures.literals import elided
from logitlab.readers.tables import layouts
from logitlab.readers.tables.columns import Sheet, read_sheet
from logitlab.readers.tables.layouts import Layout, Row, Unsplittable
from logitlab.storage import limits

_SAMPLE_ROWS = 60
_SAMPLE_CHARACTERS = 20_000
_LONGEST_SAMPLE = 10_000_000
_EXCEL_SEPARATOR = re.compile(r'"?sep=([,;|\t:~])"?[,;\t]*(?=\n)', re.IGNORECASE)
_PAIR = re.compile(r"""\s*('[^']*'|"[^"]*"|[^\s,;:=\d][^\s,;:=]*+)[\s:=]+([-−]?[\d.]+%?)(?:[,;\s]+|$)""")
_BULLETS = re.compile(r"(?:\s*+[-*•] \S+[ :]+\S.*)++\s*")
_FOOTER = re.compile(r"\[\d+ rows x \d+ columns\]|(Name: .*, |Length: \d+, )?dtype: \w+")


@dataclass
class _Fit:
    layout: Layout
    header: int | None  # its place among the rows
    first: int  # the place of the first row of data
    score: tuple[int, int]


def read_table(text: str, file: InputFile) -> RawSource | None:
    sheet = parse_table(text, file)
    return None if sheet is None else read_sheet(sheet, file)


def read_cells(cells: list[list[str]], kind: str, file: InputFile) -> RawSource:
    """A spreadsheet's cells, among which titles, totals and the header are found as in a CSV file."""
    filled = [column for column in zip(*cells, strict=True) if any(column)]
    csv.writer(text := io.StringIO(), "excel-tab", lineterminator="\n").writerows(zip(*filled, strict=True))
    raw = read_table(("sep=\t\n" if len(filled) > 1 else "") + text.getvalue(), file)
    if raw is None:
        raise file.error("no tokens with numbers were found in it", "Give columns such as token and logit")
    raw.kind = kind
    return raw


def parse_table(text: str, file: InputFile) -> Sheet | None:
    limits.check_count(text.count("\n"), limits.MAX_LINES, "lines", file.name)
    text = _one_pair_a_line(text)
    if "\n" in text.strip() and _BULLETS.fullmatch(text):
        text = re.sub(r"(?m)^ *[-*•] ", "", text)
    choices = layouts.LAYOUTS
    if declared := _EXCEL_SEPARATOR.match(text):
        text, choices = text[declared.end() :], [layouts.separated_by(declared[1])]
    fit = _best_fit(text, choices)
    if fit is None:
        return None
    rows: list[Row] = []
    try:
        split = fit.layout.split(text)
        while block := list(islice(split, 4096)):
            rows += block
            file.progress(f"Reading line {rows[-1][0]:,}")
    except Unsplittable as error:
        raise file.error(
            "a quoted cell does not end properly", 'Close its quote; the token " is written """"', error.line
        ) from None
    return _shape(rows, fit, file)


def _one_pair_a_line(text: str) -> str:
    """`the 2.1, a 1.8` on a single line."""
    line, pairs, at = text.strip(), [], 0
    if "\n" in line or len(line) > _SAMPLE_CHARACTERS:
        return text
    while match := _PAIR.match(line, at):
        pairs.append(f"{match[1]} {match[2]}")
        at = match.end()
    return "\n".join(pairs) if at == len(line) and len(pairs) > 1 else text


def _best_fit(text: str, choices: list[Layout]) -> _Fit | None:
    text = text.lstrip("\n")
    # A header that lists a whole vocabulary is one very long line.
    second_line_end = text.find("\n", text.find("\n") + 1)
    two_lines = len(text) if second_line_end < 0 else second_line_end
    sample = text[: max(min(two_lines, _LONGEST_SAMPLE), _SAMPLE_CHARACTERS)]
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


def _single_column(lines: list[str]) -> _Fit | None:
    numbers = [is_number(line) and not re.search(r"\d[ \t]+\d", line) for line in lines]
    if not any(numbers):
        return None
    first = numbers.index(True)
    if sum(numbers) * 2 <= len(lines) - first or first > 5:
        return None
    if any(re.search(r"\S[\s,;:=]+[-−]?[\d.]+$", line) for line in lines[1:first]):
        return None
    if any("," in line for line in lines[first:]):
        # 3,2 is a number under a header of one cell, or where the 3 cannot be a token id.
        heads = [line.partition(",")[0] for line in lines[first:]]
        like_ids = len(set(heads)) == len(heads) and all(map(str.isdecimal, heads))
        if "," in lines[first - 1] if first else like_ids and all("," in line for line in lines):
            return None
    return _Fit(layouts.COLUMN, first - 1 if first else None, first, (0, 0))


def _is_data(cells: list[str]) -> bool:
    return len(cells) > 1 and any(map(is_number, cells))


def _fit(layout: Layout, rows: list[list[str]]) -> _Fit | None:
    data = [_is_data(cells) for cells in rows]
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
            return _Fit(layout, -place, 1 - place, (known, sum(fitting[1 - place :])))
    if not any(data):
        return None
    first = data.index(True)
    if rows[0][:2] == ["", "0"] and len(rows) > 1:  # pandas, for columns that were never named
        return _Fit(layout, 0, 1, (0, sum(fitting)))
    named = first > 0 and len(rows[first - 1]) == len(rows[first]) and rows[first - 1][-1].strip()
    if sum(data) * 2 < len(data) - first:
        return None
    return _Fit(layout, first - 1 if named else None, first, (0, sum(fitting)))


def _shape(rows: list[Row], fit: _Fit, file: InputFile) -> Sheet:
    layout, notes = fit.layout, []
    header = None if fit.header is None else [cell.strip() for cell in rows[fit.header][1]]
    above = rows[: fit.first if fit.header is None else fit.header]
    if above and (header is None or any(_is_data(cells) for _, cells in above)):
        notes.append(f"The text above line {rows[len(above)][0]} was skipped as a title.")
    if header is not None and not any(map(role_of, header)) and header[:2] != ["", "0"]:
        notes.append(f"Line {rows[fit.first - 1][0]} was read as a header.")
    head_cells = None if fit.header is None else rows[fit.header][1]
    rows = _without_remarks(rows[fit.first :], head_cells, layout, notes, file)
    if not rows:
        raise file.error("the table has a header but no rows", "Add a row for each token")
    widths = Counter(len(cells) for _, cells in rows)
    width = widths.most_common(1)[0][0] if header is None else len(header)
    if layout.loose and header is None:
        width = min(widths.keys() - {1}, default=1)
    elif header is not None and layout is not layouts.COMMAS and _has_row_labels(rows, width):
        header, width = ["index", *header], width + 1
    if set(widths) != {width}:
        roles = [role_of(cell) for cell in header or ()]
        words = [at for at, cell in enumerate(rows[0][1][:width]) if not is_number(cell)]
        token = roles.index("token") if "token" in roles else words[0] if words else 0
        rows = [
            (line, cells if len(cells) == width else _refit(cells, width, token, layout, line, file))
            for line, cells in rows
        ]
    columns = [[cells[at] for _, cells in rows] for at in range(width)]
    return Sheet(layout.kind, header, list(columns), [line for line, _ in rows], notes, layout.exact)


def _has_row_labels(rows: list[Row], width: int) -> bool:
    """pandas and R print an index column that the header does not name."""
    return all(cells[0].strip().isdecimal() for _, cells in rows) and sum(
        len(c) > width for _, c in rows
    ) * 2 > len(rows)


def _without_remarks(
    rows: list[Row], header: list[str] | None, layout: Layout, notes: list[str], file: InputFile
) -> list[Row]:
    """Drops comments, a header that is repeated, and the prose under a table."""
    while len(rows) > 1 and _is_footer(rows[-1][1], layout):
        line, cells = rows.pop()
        if not _FOOTER.fullmatch((": " if layout is layouts.SIGNS else " ").join(cells)):
            notes.append(f"Line {line} has no number and was skipped.")
    kept = []
    for row in rows:
        cells = row[1]
        if cells[0].startswith(("#", "..", "…", "//")):
            if all(cell.strip() in ("..", "...", "…") for cell in cells if cell):
                raise elided(file, row[0])
            remark = len(cells) == 1 or (len(cells[0]) > 2 and not any(map(is_number, cells[1:])))
            if remark and cells[0][0] in "#/":
                continue
        if cells != header:
            kept.append(row)
        elif not any("repeats" in note for note in notes):
            notes.append(
                f"Line {row[0]} repeats the header and was skipped; a position column keeps tables apart."
            )
    return kept


def _is_footer(cells: list[str], layout: Layout) -> bool:
    filled = [cell.strip() for cell in cells if cell.strip()]
    if _FOOTER.fullmatch((": " if layout is layouts.SIGNS else " ").join(filled)):
        return True
    if any(map(is_number, filled)):
        return False
    if layout.loose:
        return len(filled) > 2
    return len(filled) == 1 and " " in filled[0]


def _refit(cells: list[str], width: int, token: int, layout: Layout, line: int, file: InputFile) -> list[str]:
    extra = len(cells) - width
    if extra > 0 and layout.loose:
        return [*cells[:token], " ".join(cells[token : token + extra + 1]), *cells[token + extra + 1 :]]
    if extra > 0 and not "".join(cells[width:]).strip():
        return cells[:width]
    if (
        extra > 0
        and layout is layouts.COMMAS
        and not any(map(str.isalnum, "".join(cells[token : token + extra + 1])))
    ):
        return [*cells[:token], ",".join(cells[token : token + extra + 1]), *cells[token + extra + 1 :]]
    if extra < 0 and not layout.loose:
        return cells + [""] * -extra
    raise file.error(
        f"the row {brief(' '.join(cells))} has {counted(len(cells), 'cell')}, not {width}",
        "Give each row a token and a number, and quote a cell that is blank or holds the separator",
        line,
    )
