"""One line of a printed list, taken apart into its rank, its token and its numbers."""

import re
from typing import NamedTuple

from logitlab.readers.common.names import role_of
from logitlab.readers.tables.preamble import is_about_the_table

LONGEST_LINE = 300
_RANK = re.compile(
    r"""\s*(?:[-*•]\s+)?\**(?:
        (?:top|rank|no\.?|nr\.?|candidate|option|choice|prediction|guess|result|alternative|\#)
        [-\s:=\#]*(\d{1,6})(?:st|nd|rd|th)?\s*[-.):,|]?
        |[(\[]\s*(\d{1,6})[)\]][.:]? | (\d{1,6})(?:(?:st|nd|rd|th)[.):]?|[.):、]|\s[-–—](?=\s))
    )\**(?:\s+|(?<=[.):、])(?=[^\W\d]|['"]))""",
    re.IGNORECASE | re.VERBOSE,
)
_NUMBERED_TOKEN = re.compile(r"\s*(?:token|word) #?(\d{1,6})[.:]?\s+", re.IGNORECASE)
_BARE_RANK = re.compile(r"\s*(\d{1,6})\s+")
_NOT_A_TABLE = re.compile(r"[)\]]\s*$|\S[:=]|\s[-–—=]>?\s|[\u2580-\u259f]|\.\.\.|probability")
BULLET = re.compile(r"^\s*[-*•] (?=\S+\s+\S)")
HEADING = re.compile(
    r"\W*(?:(?:step|position|pos|timestep|layer) #?\d+\b(?![.,]\d|\s?%)"
    r"|(?:output |generated )?token #?\d+: *(?=['\"]|[^\W\d]+\s*$)"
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
_REMARK = re.compile(r"(?<=[\d%)])(?:\s+(?:<-+|<=+|←)[^\d]*|\s*[✓✔✅*]|(?<=[%)])\.)\s*$")
_PAIR = re.compile(r"""\(('.*'|".*"), ([-+\d.e]+)\)\s*""")


class PrintedField(NamedTuple):
    label: str
    bracketed: bool
    value: str
    before: str  # the line up to it


class PrintedLine(NamedTuple):
    number: int
    text: str
    rank: int | None
    fields: list[PrintedField]  # from the right

    def style(self, count: int) -> tuple[object, ...]:
        return self.rank is not None, *((each.label, each.bracketed) for each in self.fields[:count])


def parse_lines(texts: list[str]) -> list[PrintedLine]:
    filled = [(number, text) for number, text in enumerate(texts, 1) if text.strip()]
    has_bare_ranks = _are_ranks([match for _, text in filled if (match := _BARE_RANK.match(text))])
    # `Token 1:` is a rank if most lines have it, and otherwise the heading of a position.
    has_numbered_tokens = sum(bool(_NUMBERED_TOKEN.match(text)) for _, text in filled) * 2 > len(filled)
    other_rank = _BARE_RANK if has_bare_ranks else _NUMBERED_TOKEN if has_numbered_tokens else None
    lines: list[PrintedLine] = []
    for number, text in filled:
        rank = _RANK.match(text) or (other_rank.match(text) if other_rank else None)
        rest = text[rank.end() :] if rank else BULLET.sub("", text)
        rest = _REMARK.sub("", rest) if rank and len(rest) <= LONGEST_LINE else rest
        if rank and (pair := _PAIR.fullmatch(rest)):
            rest = f"{pair[1]} {pair[2]}"
        is_data = len(text) <= LONGEST_LINE and (rank or not HEADING.match(text))
        if is_about_the_table(text) and not any(line.fields for line in lines[:20]):
            is_data = False
        lines.append(
            PrintedLine(
                number,
                text,
                int(next(filter(None, rank.groups()))) if rank else None,
                _fields(rest) if is_data else [],
            )
        )
    return lines


def _are_ranks(starts: list[re.Match[str]]) -> bool:
    """Whether the numbers that start lines, with no mark after them, rank the tokens that follow."""
    ranks = [int(start[1]) for start in starts[:3]]
    rests = [start.string[start.end() :][:LONGEST_LINE] for start in starts[:3]]
    is_quoted = all("'" in rest or '"' in rest for rest in rests)
    if ranks not in ([0, 1, 2], [1, 2, 3]) and not (is_quoted and ranks in ([0, 1], [1, 2])):
        return False
    # In `2 days: 0.3` over `3 days: 0.2`, the number is what tells the tokens apart.
    tokens = [field.before for rest in rests for field in _fields(rest)[-1:]]
    repeats = any(tokens.count(token) > 1 and not _names_a_number(token) for token in tokens)
    return not repeats and all(_NOT_A_TABLE.search(start.string) for start in starts)


def _fields(text: str) -> list[PrintedField]:
    """The numbers at the end of a line, for as long as something is left to be the token."""
    fields: list[PrintedField] = []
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
        fields.append(PrintedField(label.lower(), bracketed, number[1], text if depth == 0 else ""))
    while fields and not fields[-1].before:  # a bracket that never opened
        fields.pop()
    return fields


def _names_a_number(word: str) -> bool:
    return role_of(word) not in (None, "token", "prompt") or word.lower() == "confidence"
