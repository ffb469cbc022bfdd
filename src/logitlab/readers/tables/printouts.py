"""Lists as a loop prints them: `1. the (0.50)`, `Top 1: ' the' logit=2.1, p=50%`, under headings or not."""

import re
from collections import Counter

from logitlab.readers.common.input_file import InputFile
from logitlab.readers.common.names import VALUE_ROLES, role_of
from logitlab.readers.common.raw import RawSource, brief
from logitlab.readers.structures.literals import elided, unquote
from logitlab.readers.tables.columns import read_sheet
from logitlab.readers.tables.preamble import is_about_the_table
from logitlab.readers.tables.printed_lines import BULLET, HEADING, PrintedLine, parse_lines
from logitlab.readers.tables.sheet import Sheet

MOST_LINES = 300_000
_SAMPLE_CHARACTERS = 4000

_TOKEN_LABEL = re.compile(r"(?:token|word)\s*[:=]\s*|token\s+(?=['\"])", re.IGNORECASE)
_WRAPPED = re.compile(r"[Pp]\((.+)\)|\*\*(.+)\*\*|`(.+)`|“(.+)”|‘(.+)’|\|(.+)\|")
_ID = re.compile(r"\s*(?:id[=: ]+)?\d+\s+(?=\S)", re.IGNORECASE)
_VALUE_BELOW = re.compile(r"\n[ \t-]*(?=(log ?prob\w*|prob\w*|logit) ?[:=])", re.IGNORECASE)
_MORE_THAN_A_TOKEN = re.compile(r"\w[:=(]|^[\[{(].*[,:]|\S\s*[\t|]\s*\S|^[\[{(]+[-\d]")  # code, or cells
_NEXT_ITEM = re.compile(r"(?<=[\d%)])[,;]?\s+(?=\d+[.)] )|(?<=[\d%]\))[,;]?\s+(?=[^\s(]+ \()")  # in one line
_SCALAR = re.compile(r"(?<=[\w'\":] )(?:tensor|np\.float\d\d)\(([-+\d.e]+)(?:, [^()]*)?\)$", re.MULTILINE)
_JSON_OBJECT = re.compile(r'[\s\[]*+\{\s*"[^"\n]*":')
_ASSIGNED_LIST = re.compile(r"(?m)^\s*\w+\s*[=:]\s*(\w[\w.]*\()?\[")


def read_printout(text: str, file: InputFile) -> RawSource | None:
    if _JSON_OBJECT.match(text) and text[-100:].rstrip().endswith(("}", "]")):
        return None
    text = _one_item_a_line(text)
    sample = text[:_SAMPLE_CHARACTERS].split("\n")
    if len(text) > _SAMPLE_CHARACTERS:
        sample.pop()
    is_python = _ASSIGNED_LIST.search("\n".join(sample))
    if is_python or not _rows(parse_lines(sample)) or text.count("\n") > MOST_LINES:
        return None
    lines = parse_lines(text.split("\n"))
    rows = _rows(lines)
    if rows is None:
        return None
    raw = read_sheet(_sheet(lines, rows, file), file)
    raw.printed = True
    return raw


def _one_item_a_line(text: str) -> str:
    start = text[:_SAMPLE_CHARACTERS]
    if _SCALAR.search(start):  # a loop that printed its numbers without .item()
        text = _SCALAR.sub(r"(\1)", text)
    if len(text) < _SAMPLE_CHARACTERS and "\n" not in text.strip():
        return _NEXT_ITEM.sub("\n", text)
    labels = Counter(match[1] for match in _VALUE_BELOW.finditer(start))
    return _VALUE_BELOW.sub(" ", text) if max(labels.values(), default=0) > 1 else text


def _rows(lines: list[PrintedLine]) -> list[PrintedLine] | None:
    """The lines that are data, cut to the fields that all have. None if a table's reader should have them."""
    styles = Counter(line.style(1) for line in lines if line.fields)
    if not styles:
        return None
    style = styles.most_common(1)[0][0]
    rows = [line for line in lines if line.fields and line.style(1) == style]
    count = min(len(row.fields) for row in rows)
    if not _is_a_printout(lines, rows, count):
        return None
    rows = [row._replace(fields=row.fields[:count]) for row in rows]
    rests = [_TOKEN_LABEL.sub("", text.strip(), count=1) for text in _token_texts(rows)]
    return None if all(map(_is_more_than_a_token, rests)) else rows


def _is_more_than_a_token(text: str) -> bool:
    return unquote(text) == text and not _WRAPPED.fullmatch(text) and bool(_MORE_THAN_A_TOKEN.search(text))


def _is_a_printout(lines: list[PrintedLine], rows: list[PrintedLine], count: int) -> bool:
    """Whether the rows agree in their last `count` fields, and have ranks, marks or headings."""
    headings = sum(bool(HEADING.match(line.text)) and not line.fields for line in lines)
    first = rows[0]
    is_headed = 1 < headings <= len(rows) / 2 and any(
        HEADING.match(line.text) for line in lines if line.number < first.number
    )
    is_ranked = first.rank in (0, 1) and any(row.rank == first.rank + 1 for row in rows)
    is_marked = any(each.label or each.bracketed for each in first.fields[:count]) or all(
        BULLET.match(row.text) or re.match(r"\s*([Pp]\(|(?i:token): )", row.text) for row in rows
    )
    if not (is_ranked or is_marked or is_headed):
        return False
    if len(rows) < 2 or len(rows) * 2 < len(lines) - headings - 2:
        return False
    headers = [line.text for line in lines if line.number < first.number and _is_header(line.text)]
    # Under `token,logprob`, (0.62) is a spreadsheet's way to write -0.62.
    if headers and (
        not is_marked
        or (re.search(r"[\t,;|]|(?i:log)", headers[-1]) and not first.fields[0].label and first.rank is None)
    ):
        return False
    return all(row.style(count) == first.style(count) and row.fields[count - 1].before for row in rows)


def _token_texts(rows: list[PrintedLine]) -> list[str]:
    """What stands before each line's numbers, without the id that may follow a rank."""
    texts = [row.fields[-1].before for row in rows]
    if rows[0].rank is None:
        return texts
    if len(set(texts)) == 1 and role_of(texts[0]) in VALUE_ROLES:  # `Token 7 logit 2.1` has only an id
        return [str(row.rank) for row in rows]
    # The 10 of `10 years` is part of the token.
    if all(map(_ID.match, texts)) and any(
        re.match(r"""\s*(?i:id|\d{3}|\d+\s+['"])""", text) for text in texts
    ):
        return [_ID.sub("", text, count=1) for text in texts]
    return texts


def _is_header(text: str) -> bool:
    """A table's header says what its columns are, so a table's reader should have it."""
    roles = [role_of(word) for word in re.split(r"[\s,;|]+", text.strip())]
    return 1 < len(roles) < 8 and all(roles) and not text.rstrip().endswith(":")


def _token(text: str, keeps_space: bool, labelled: bool) -> str:
    token = _TOKEN_LABEL.sub("", text.strip(), count=1) if labelled else text.strip()
    if wrapped := _WRAPPED.fullmatch(token):
        token = next(filter(None, wrapped.groups()))
    if len(token) > 1 and token[0] == token[-1] and token[0] in "'\"":
        return unquote(token) if unquote(token) != token else token[1:-1]
    return " " + token if keeps_space and text[0] == " " else token


def _places(lines: list[PrintedLine], rows: list[PrintedLine], file: InputFile) -> list[int]:
    """Each row's position. A rank that starts again, or a heading, begins the next one."""
    first, row_numbers = rows[0], {row.number for row in rows}
    places, place = list[int](), 0
    between: list[PrintedLine] = []  # the other lines since the last row
    last_rank = None if first.rank is None else first.rank - 1
    for line in lines:
        if line.number not in row_numbers:
            if line.text.strip() in ("...", "…") and places and line is not lines[-1]:
                raise elided(file, line.number)
            if last_rank is None:
                could_be_a_row = bool(line.fields)
            else:
                could_be_a_row = line.rank == (last_rank + 1 if places else last_rank)
            if could_be_a_row and not is_about_the_table(line.text):
                raise _unlike(line, first, file)
            between.append(line)
            continue
        if line.rank is None or last_rank is None:
            restarts = any(map(_is_heading, between))
        else:
            restarts = line.rank == first.rank and last_rank > line.rank
        if places and between and not restarts:
            raise _unlike(between[0], first, file)
        if places and restarts:
            place += 1
        places.append(place)
        between, last_rank = [], line.rank
    return places


def _sheet(lines: list[PrintedLine], rows: list[PrintedLine], file: InputFile) -> Sheet:
    places, row_numbers = _places(lines, rows, file), [row.number for row in rows]
    skipped = {line.number for line in lines if re.search(r"\d[.,]\d|\d%", line.text)} - set(row_numbers)
    notes = [f"Line {number} is not like the list's lines and was skipped." for number in sorted(skipped)[:3]]
    texts = _token_texts(rows)
    keeps_space = rows[0].rank is None and not any(text.startswith(("  ", "\t")) for text in texts)
    labelled = all(_TOKEN_LABEL.match(text.strip()) for text in texts)
    tokens = [_token(text, keeps_space, labelled) for text in texts]
    header = ["token", *(field.label for field in reversed(rows[0].fields))]
    cells = [tokens, *zip(*([field.value for field in reversed(row.fields)] for row in rows), strict=True)]
    if places[-1]:
        return Sheet("printed list", [*header, "position"], [*cells, places], row_numbers, notes)
    return Sheet("printed list", header, cells, row_numbers, notes)


def _is_heading(line: PrintedLine) -> bool:
    return bool(HEADING.match(line.text)) or line.text.rstrip().endswith(":")


def _unlike(line: PrintedLine, model: PrintedLine, file: InputFile) -> Exception:
    return file.error(
        f"{brief(line.text.strip())} is not like the other lines",
        f"Write it as {brief(model.text.strip())} is, with a blank token in quotes, or remove it",
        line.number,
    )
