"""The reader of tables: text to rows of equal width, without the lines that are not rows."""

import csv
import io
import re
from collections import Counter
from itertools import islice

from logitlab.display.numbers import counted
from logitlab.readers.common.input_file import InputFile
from logitlab.readers.common.names import role_of
from logitlab.readers.common.numerals import is_number
from logitlab.readers.common.raw import RawSource, brief
from logitlab.readers.structures.literals import elided
from logitlab.readers.tables import layouts
from logitlab.readers.tables.columns import MAX_COLUMNS, read_sheet
from logitlab.readers.tables.fitting import SAMPLE_CHARACTERS, LayoutFit, best_fit, has_row_labels, is_data
from logitlab.readers.tables.layouts import Layout, Row, Unsplittable
from logitlab.readers.tables.preamble import without_preamble
from logitlab.readers.tables.sheet import SAMPLE_ROWS, Sheet
from logitlab.storage import limits
from logitlab.storage.spreadsheet import OWN_HEADER

_EXCEL_SEPARATOR = re.compile(r'"?sep=([,;|\t:~])"?[,;\t]*(?=\n)', re.IGNORECASE)
_PAIR = re.compile(r"""\s*('[^']*'|"[^"]*"|[^\s,;:=\d][^\s,;:=]*+)[\s:=]+([-−]?[\d.]+%?)(?:[,;\s]+|$)""")
_BULLETS = re.compile(r"(?:\s*+[-*•] \S+[ :]+\S.*)++\s*")
_REPLY_FIELD = re.compile(r"""[{,]\s*\\*["'](?:top_|token_)?logprobs?\\*["']\s*:""")
_FIRST_NUMBER = re.compile(r"\n(\d{1,9})[,;\t]")
_PANDAS_FOOTER = re.compile(r"\[\d+ rows x \d+ columns\]|(Name: .*, |Length: \d+, )?dtype:? [A-Za-z]\w{3,}")


def read_table(text: str, file: InputFile, choices: list[Layout] = layouts.LAYOUTS) -> RawSource | None:
    _check_length(text, file)
    if (field := _REPLY_FIELD.search(text[:1_000_000])) and not text.startswith(",".join(OWN_HEADER)):
        raise file.error(
            "a reply with logprobs is embedded in other text, such as a log or a recording",
            "Save the JSON alone",
            text.count("\n", 0, field.start()) + 1,
        )
    notes: list[str] = []
    sheet = parse_table(without_preamble(text, notes), file, choices)
    if sheet is None:
        return None
    sheet.notes += notes
    return read_sheet(sheet, file)


def _check_length(text: str, file: InputFile) -> None:
    """The first rows show what a row is, so a table that has too many is refused without being parsed."""
    lines = text.count("\n")
    limits.check_count(lines, limits.MAX_LINES, "lines", file.name)
    if lines <= limits.MAX_POSITIONS:
        return
    sheet = parse_table(text[: text.rfind("\n", 0, SAMPLE_CHARACTERS)], file)
    if sheet is None or sheet.lines is None:
        return
    # Positions count up, so the last row tells whether counting them is worth the time.
    last = _FIRST_NUMBER.findall(text[-1000:])[-1:]
    if sheet.columns[0].role == "position" and last and int(last[0]) >= limits.MAX_POSITIONS:
        numbers = {match[1] for match in _FIRST_NUMBER.finditer(text)}
        limits.check_count(len(numbers), limits.MAX_POSITIONS, "positions", file.name)
    if sheet.with_role("position", "prompt"):
        return
    last_line = lines if text.endswith("\n") else lines + 1
    rows = last_line - (sheet.lines[0] - 1) - text.count("\n\n")
    positions = len(read_sheet(sheet, file).positions)
    if positions == 1:
        limits.check_count(rows, limits.MAX_TOKENS, "tokens", file.name)
    elif positions >= sheet.height - 1:
        limits.check_count(rows - (sheet.height - positions), limits.MAX_POSITIONS, "positions", file.name)


def read_cells(cells: list[list[str]], kind: str, file: InputFile) -> RawSource:
    """A spreadsheet's cells, among which titles, totals and the header are found as in a CSV file."""
    filled = [column for column in zip(*cells, strict=True) if any(column)]
    csv.writer(text := io.StringIO(), "excel-tab", lineterminator="\n").writerows(zip(*filled, strict=True))
    raw = read_table(text.getvalue(), file, [layouts.separated_by("\t")])
    if raw is None:
        raise file.error("no tokens with numbers were found in it", "Give columns such as token and logit")
    raw.kind = kind
    return raw


def parse_table(text: str, file: InputFile, choices: list[Layout] = layouts.LAYOUTS) -> Sheet | None:
    text = _one_pair_a_line(text)
    if "\n" in text.strip() and _BULLETS.fullmatch(text):
        text = re.sub(r"(?m)^ *[-*•] ", "", text)
    if declared := _EXCEL_SEPARATOR.match(text):
        text, choices = text[declared.end() :], [layouts.separated_by(declared[1])]
    fit = best_fit(text, choices)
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
    if "\n" in line or len(line) > SAMPLE_CHARACTERS:
        return text
    while match := _PAIR.match(line, at):
        pairs.append(f"{match[1]} {match[2]}")
        at = match.end()
    return "\n".join(pairs) if at == len(line) and len(pairs) > 1 else text


def _shape(rows: list[Row], fit: LayoutFit, file: InputFile) -> Sheet:
    layout, notes = fit.layout, []
    header = head_cells = None if fit.header is None else rows[fit.header][1]
    if header and not (layout.exact and len(header) > MAX_COLUMNS):  # in a vocabulary, spaces matter
        header = [cell.strip() for cell in header]
    above = rows[: fit.first if fit.header is None else fit.header]
    if above and (header is None or any(is_data(cells) for _, cells in above)):
        notes.append(f"The text above line {rows[len(above)][0]} was skipped as a title.")
    if header is not None and not any(map(role_of, header)) and "0" not in header[:2]:
        notes.append(f"Line {rows[fit.first - 1][0]} was read as a header.")
    rows = _without_remarks(rows[fit.first :], head_cells, layout, notes, file)
    if not rows:
        raise file.error("the table has a header but no rows", "Add a row for each token")
    widths = Counter(len(cells) for _, cells in rows)
    width = widths.most_common(1)[0][0] if header is None else len(header)
    if layout.loose and header is None:
        # Extra cells are the words of one token, unless that would put a column of numbers into it.
        has_several_numbers = [sum(map(is_number, cells)) > 1 for _, cells in rows[:SAMPLE_ROWS]]
        if sum(has_several_numbers) * 2 <= len(has_several_numbers):
            width = min(widths.keys() - {1}, default=1)
    elif header and layout is not layouts.COMMAS and has_row_labels([cells for _, cells in rows], header):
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
    if layout.loose and header is None:
        columns = _with_words_joined(columns)
    return Sheet(layout.kind, header, columns, [line for line, _ in rows], notes, layout.exact)


def _with_words_joined(columns: list[list[str]]) -> list[list[str]]:
    """Where every token has a space in it, as `New York` does, each word got a column."""
    joined: list[list[str]] = []
    follows_words = False
    for cells in columns:
        some = cells[:SAMPLE_ROWS]
        are_words = len(set(some)) > 1 and all(re.fullmatch(r"[^\W\d]+", cell.strip()) for cell in some)
        if are_words and follows_words:
            cells = [f"{start} {end}" for start, end in zip(joined.pop(), cells, strict=True)]
        joined.append(cells)
        follows_words = are_words
    return joined


def _without_remarks(
    rows: list[Row], header: list[str] | None, layout: Layout, notes: list[str], file: InputFile
) -> list[Row]:
    """Drops comments, a header that is repeated, and the prose under a table."""
    while len(rows) > 1 and _is_footer(rows[-1][1], layout):
        line, cells = rows.pop()
        if not _PANDAS_FOOTER.fullmatch(" ".join(cells)):
            notes.append(f"Line {line} has no number and was skipped.")
    kept, repeats = [], []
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
        else:
            repeats.append(row[0])
    if repeats:
        notes.append(
            f"Line {repeats[0]} repeats the header and was skipped; a position column keeps tables apart."
        )
    return kept


def _is_footer(cells: list[str], layout: Layout) -> bool:
    filled = [cell.strip() for cell in cells if cell.strip()]
    is_prose = len(filled) > 2 if layout.loose else len(filled) == 1 and " " in filled[0]
    return (is_prose and not any(map(is_number, filled))) or bool(_PANDAS_FOOTER.fullmatch(" ".join(filled)))


def _refit(cells: list[str], width: int, token: int, layout: Layout, line: int, file: InputFile) -> list[str]:
    """Extra cells are blank, or are parts of a token that holds the separator."""
    extra = len(cells) - width
    if extra > 0 and not layout.loose and not "".join(cells[width:]).strip():
        return cells[:width]
    parts = cells[token : token + extra + 1]
    is_punctuation = layout is layouts.COMMAS and not any(map(str.isalnum, "".join(parts)))
    if extra > 0 and (layout.loose or is_punctuation):
        return [*cells[:token], (" " if layout.loose else ",").join(parts), *cells[token + extra + 1 :]]
    if extra < 0 and not layout.loose:
        return cells + [""] * -extra
    raise file.error(
        f"the row {brief(' '.join(cells))} has {counted(len(cells), 'cell')}, not {width}",
        "Give each row a token and a number, and quote a cell that is blank or holds the separator",
        line,
    )
