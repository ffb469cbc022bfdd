"""Lists as a loop prints them: `1. the (0.50)`, `Top 1: ' the' logit=2.1, p=50%`, under headings or not."""

import re
from collections import Counter
from typing import NamedTuple

from logitlab.readers.common.input_file import InputFile
from logitlab.readers.common.names import role_of
from logitlab.readers.common.raw import RawSource, brief
from logitlab.readers.structures.literals import elided, unquote
from logitlab.readers.tables.columns import read_sheet
from logitlab.readers.tables.preamble import is_about_the_table
from logitlab.readers.tables.sheet import Sheet

LONGEST_LINE = 300
MOST_LINES = 300_000
_SAMPLE_CHARACTERS = 4000

_RANK = re.compile(
    r"""\s*(?:[-*•]\s+)?\**(?:
        (?:top|rank|no\.?|nr\.?|candidate|option|choice|prediction|guess|result|alternative|\#
        |word|token)[-\s:=\#]*(\d{1,6})(?:st|nd|rd|th)?\s*[-.):,|]?
        |[(\[]\s*(\d{1,6})[)\]][.:]? | (\d{1,6})(?:(?:st|nd|rd|th)[.):]?|[.):、]|\s[-–—](?=\s))
    )\**(?:\s+|(?<=[.):、])(?=[^\W\d]|['"]))""",
    re.IGNORECASE | re.VERBOSE,
)
_BARE_RANK = re.compile(r"\s*(\d{1,6})\s+")
_NOT_A_TABLE = re.compile(r"[)\]]\s*$|\S[:=]|\s[-–—=]>?\s|[\u2580-\u259f]|\.\.\.|probability")
_BULLET = re.compile(r"^\s*[-*•] (?=\S+\s+\S)")
_HEADING = re.compile(
    r"\W*(?:(?:step|position|pos|timestep|layer) #?\d+\b(?![.,]\d|\s?%)"
    r"|(?:prompt|context|input) ?[:=] *[^-\d\s.(])",
    re.IGNORECASE,
)
_BAR = r"[#*=\u2580-\u259f■]"
_NUMBER = re.compile(
    r"(?<![\w.])(?<!\d,)(?:(?<=\()[~≈])?([-+−]?(?:\d+(?:[.,]\d+)?|\.\d+)(?:[eE][-+]?\d+)?(?: ?%)?|-?inf|nan)"
    rf"(?:\s+([a-z]+))?([)\]]*)(?:\s+\|?{_BAR}+\s*\|?)?[\s,;]*$"
)
_LABEL = re.compile(
    r"(?<![^\s(\[,;|])((?:(?:log|token|cum\w*|raw)[ _-])?[^\W\d]\w*)\s*[:=]?\s*$", re.IGNORECASE
)
_GAP = re.compile(rf"(?:\s\|?{_BAR}{{2,}}\s*\|?|\s?\.{{3,}}|\s[-–—~≈]|[-=]>|[→:：=,;|]|\s(?:with|has|at))$")
_TOKEN_LABEL = re.compile(r"(?:token|word)\s*[:=]\s*|token\s+(?=['\"])", re.IGNORECASE)
_WRAPPED = re.compile(r"[Pp]\((.+)\)|\*\*(.+)\*\*|`(.+)`|“(.+)”|‘(.+)’|\|(.+)\|")
_ID = re.compile(r"\s*(?:id[=: ]+)?\d+\s+(?=\S)", re.IGNORECASE)
_REMARK = re.compile(r"(?<=[\d%)])(?:\s+(?:<-+|<=+|←)[^\d]*|\s*[✓✔✅*]|(?<=[%)])\.)\s*$")
_VALUE_BELOW = re.compile(r"\n[ \t-]*(?=(log ?prob\w*|prob\w*|logit) ?[:=])", re.IGNORECASE)
_MORE_THAN_A_TOKEN = re.compile(r"\w[:=(]|^[\[{(].*[,:]|\S\s*[\t|]\s*\S|^[\[{(]+[-\d]")  # code, or cells
_NEXT_ITEM = re.compile(r"(?<=[\d%)])[,;]?\s+(?=\d+[.)] )|(?<=[\d%]\))[,;]?\s+(?=[^\s(]+ \()")  # in one line
_SCALAR = re.compile(r"(?<=[\w'\":] )(?:tensor|np\.float\d\d)\(([-+\d.e]+)(?:, [^()]*)?\)$", re.MULTILINE)
_PAIR = re.compile(r"""\(('.*'|".*"), ([-+\d.e]+)\)\s*""")
_ASSIGNED_LIST = re.compile(r"(?m)^\s*\w+\s*[=:]\s*(\w[\w.]*\()?\[")


class _Field(NamedTuple):
    label: str
    bracketed: bool
    value: str
    before: str  # the line up to it


class _Line(NamedTuple):
    number: int
    text: str
    rank: int | None
    fields: list[_Field]  # from the right

    def style(self, count: int) -> tuple[object, ...]:
        return self.rank is not None, *((each.label, each.bracketed) for each in self.fields[:count])


def read_printout(text: str, file: InputFile) -> RawSource | None:
    text = _one_item_a_line(text)
    sample = text[:_SAMPLE_CHARACTERS].split("\n")
    if len(text) > _SAMPLE_CHARACTERS:
        sample.pop()
    if _ASSIGNED_LIST.search("\n".join(sample)) or not _rows(_parse(sample)) or text.count("\n") > MOST_LINES:
        return None
    lines = _parse(text.split("\n"))
    rows = _rows(lines)
    return None if rows is None else read_sheet(_sheet(lines, rows, file), file)


def _one_item_a_line(text: str) -> str:
    start = text[:_SAMPLE_CHARACTERS]
    if _SCALAR.search(start):  # a loop that printed its numbers without .item()
        text = _SCALAR.sub(r"(\1)", text)
    if len(text) < _SAMPLE_CHARACTERS and "\n" not in text.strip():
        return _NEXT_ITEM.sub("\n", text)
    labels = Counter(match[1] for match in _VALUE_BELOW.finditer(start))
    return _VALUE_BELOW.sub(" ", text) if max(labels.values(), default=0) > 1 else text


def _parse(texts: list[str]) -> list[_Line]:
    filled = [(number, text) for number, text in enumerate(texts, 1) if text.strip()]
    bare = [(int(match[1]), text) for _, text in filled if (match := _BARE_RANK.match(text))]
    has_bare_ranks = [rank for rank, _ in bare[:3]] in ([0, 1, 2], [1, 2, 3]) and all(
        _NOT_A_TABLE.search(text) for _, text in bare
    )
    lines: list[_Line] = []
    for number, text in filled:
        rank = _RANK.match(text) or (_BARE_RANK.match(text) if has_bare_ranks else None)
        rest = text[rank.end() :] if rank else _BULLET.sub("", text)
        rest = _REMARK.sub("", rest) if rank and len(rest) <= LONGEST_LINE else rest
        if rank and (pair := _PAIR.fullmatch(rest)):
            rest = f"{pair[1]} {pair[2]}"
        is_data = len(text) <= LONGEST_LINE and (rank or not _HEADING.match(text))
        if is_about_the_table(text) and not any(line.fields for line in lines[:20]):
            is_data = False
        lines.append(
            _Line(
                number,
                text,
                int(next(filter(None, rank.groups()))) if rank else None,
                _fields(rest) if is_data else [],
            )
        )
    return lines


def _fields(text: str) -> list[_Field]:
    """The numbers at the end of a line, for as long as something is left to be the token."""
    fields: list[_Field] = []
    depth = 0
    while number := _NUMBER.search(text):
        text, label = text[: number.start()], number[2] or ""
        if label and not _names_a_number(label):
            break
        word = None if label else _LABEL.search(text)
        is_label = word and _names_a_number(word[1])
        if word and is_label and text[: word.start()].strip(" \t([" if depth or number[3] else " \t"):
            text, label = text[: word.start()], word[1]
        depth += len(number[3])
        bracketed, text = depth > 0, text.rstrip()
        if depth and text.endswith(("(", "[")):
            depth, text = depth - 1, text[:-1].rstrip()
        for _ in range(2):  # as in `the: #### 50%`
            if re.fullmatch(r"\s*\|[^|]+\|", text):  # bars that show a token's spaces
                break
            if (gap := _GAP.search(text)) and text[: gap.start()].strip():
                text = text[: gap.start()].rstrip()
        if not text.strip():
            break
        fields.append(_Field(label.lower(), bracketed, number[1], text if depth == 0 else ""))
    while fields and not fields[-1].before:  # a bracket that never opened
        fields.pop()
    return fields


def _names_a_number(word: str) -> bool:
    return role_of(word) not in (None, "token", "prompt") or word.lower() == "confidence"


def _rows(lines: list[_Line]) -> list[_Line] | None:
    """The lines that are data, cut to the fields that all have. None if a table's reader should have them."""
    styles = Counter(line.style(1) for line in lines if line.fields)
    if not styles:
        return None
    style = styles.most_common(1)[0][0]
    rows = [line for line in lines if line.fields and line.style(1) == style]
    count = min(len(row.fields) for row in rows)
    headings = sum(bool(_HEADING.match(line.text)) and not line.fields for line in lines)
    first = rows[0]
    is_headed = 1 < headings <= len(rows) / 2 and any(
        _HEADING.match(line.text) for line in lines if line.number < first.number
    )
    is_ranked = first.rank in (0, 1) and any(row.rank == first.rank + 1 for row in rows)
    is_marked = any(each.label or each.bracketed for each in first.fields[:count]) or all(
        _BULLET.match(row.text) or re.match(r"\s*([Pp]\(|(?i:token): )", row.text) for row in rows
    )
    if not (is_ranked or is_marked or is_headed):
        return None
    if len(rows) < 2 or len(rows) * 2 < len(lines) - headings - 2:
        return None
    headers = [line.text for line in lines if line.number < first.number and _is_header(line.text)]
    # Under `token,logprob`, (0.62) is a spreadsheet's way to write -0.62.
    if headers and (
        not is_marked
        or (re.search(r"[\t,;|]|(?i:log)", headers[-1]) and not first.fields[0].label and first.rank is None)
    ):
        return None
    if any(row.style(count) != first.style(count) or not row.fields[count - 1].before for row in rows):
        return None
    rows = [row._replace(fields=row.fields[:count]) for row in rows]
    rests = [_TOKEN_LABEL.sub("", text.strip(), count=1) for text in _token_texts(rows)]
    if all(
        unquote(rest) == rest and not _WRAPPED.fullmatch(rest) and _MORE_THAN_A_TOKEN.search(rest)
        for rest in rests
    ):
        return None
    return rows


def _token_texts(rows: list[_Line]) -> list[str]:
    """What stands before each line's numbers, without the id that may follow a rank."""
    texts = [row.fields[-1].before for row in rows]
    if rows[0].rank is not None and all(map(_ID.match, texts)):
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


def _sheet(lines: list[_Line], rows: list[_Line], file: InputFile) -> Sheet:
    """A rank that starts again, or a heading, begins the next position."""
    by_number, places, skipped = {row.number: row for row in rows}, list[int](), list[_Line]()
    between: list[_Line] = []
    expected = rows[0].rank
    for line in lines:
        if line.number not in by_number:
            if line.text.strip() in ("...", "…") and places and line is not lines[-1]:
                raise elided(file, line.number)
            is_next = line.rank is not None and line.rank + (not places) == expected
            if is_next and not is_about_the_table(line.text):
                raise _unlike(line, rows[0], file)
            between.append(line)
            continue
        restarts = (
            bool(between)
            if expected is None
            else line.rank == rows[0].rank and expected > (line.rank or 0) + 1
        )
        if (
            places
            and between
            and not (restarts and (line.rank is not None or any(map(_is_heading, between))))
        ):
            raise _unlike(between[0], rows[0], file)
        places.append(places[-1] + restarts if places else 0)
        skipped += between
        between, expected = [], None if line.rank is None else line.rank + 1
    for line in (*between, *skipped) if expected is None else ():
        if line.fields and not is_about_the_table(line.text):  # it could be a token with its value
            raise _unlike(line, rows[0], file)
    left = [line for line in (*skipped, *between) if re.search(r"\d[.,]\d|\d%", line.text)]
    notes = [f"Line {line.number} is not like the list's lines and was skipped." for line in left[:3]]
    texts = _token_texts(rows)
    keeps_space = rows[0].rank is None and not any(text.startswith(("  ", "\t")) for text in texts)
    labelled = all(_TOKEN_LABEL.match(text.strip()) for text in texts)
    header = ["token", *(field.label for field in reversed(rows[0].fields))]
    values = zip(*([field.value for field in reversed(row.fields)] for row in rows), strict=True)
    sheet = Sheet(
        "printed list",
        header,
        [[_token(text, keeps_space, labelled) for text in texts], *values],
        list(by_number),
        notes,
    )
    if places[-1]:
        sheet.header, sheet.columns = [*header, "position"], [*sheet.columns, places]
    return sheet


def _is_heading(line: _Line) -> bool:
    return bool(_HEADING.match(line.text)) or line.text.rstrip().endswith(":")


def _unlike(line: _Line, model: _Line, file: InputFile) -> Exception:
    return file.error(
        f"{brief(line.text.strip())} is not like the other lines",
        f"Write it as {brief(model.text.strip())} is, or remove it",
        line.number,
    )
