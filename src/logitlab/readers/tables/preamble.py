"""Lines above or below a list that are about it, such as `Temperature: 0.7`, and hold no token."""

import math
import re

from logitlab.readers.common.numerals import to_number

_STATEMENT = re.compile(
    r"\W*(temperature|temp|(?-i:T)|top[-_ ]?[kp]|min[-_ ]?p|seed|entropy|perplexity"
    r"|(total|sum|vocab\w*)( \w+)?)"
    r"\W*?\s*(?P<sign>[:=])\s*[-−]?[\d.,]+\s*(%|bits|nats)?\W*",
    re.IGNORECASE,
)
_TITLE = re.compile(r"\W*top[- ]?\d+ [^\W\d][^\d\t,;|]*|[^\W\d]\w* [^\t,;|]*:\s*", re.IGNORECASE)
_EDGE_LINES = 6


def is_about_the_table(line: str) -> bool:
    return len(line) < 200 and bool(_STATEMENT.fullmatch(line) or _TITLE.fullmatch(line))


def without_preamble(text: str, notes: list[str]) -> str:
    """Such lines at the top are blanked, so that messages keep their line numbers."""
    lines = text.split("\n", _EDGE_LINES)
    for at, line in enumerate(lines[:-1]):
        if not line.strip():
            continue
        if not is_about_the_table(line):
            break
        if statement := _STATEMENT.fullmatch(line):
            below = [each for each in "\n".join(lines[at + 1 :])[:2000].split("\n") if each.strip()]
            rows = [each for each in below if not is_about_the_table(each)]
            if not rows or _could_be_a_row(line, statement["sign"], rows):
                break
            notes.append(f"Line {at + 1} was skipped as a setting; put it in quotes if it is a token.")
        lines[at] = ""
    return "\n".join(lines)


def _could_be_a_row(line: str, sign: str, rows: list[str]) -> bool:
    """`temperature: 2.1` above `weather: 1.8` is a token."""
    alike = all(re.fullmatch(rf"\s*(\d+|[^\s\d(]+)\s*{sign}\s*\S+\s*", row) for row in rows[:5])
    capitals = {each.strip()[0].isupper() for each in rows[:5]}
    if line.strip()[0] in "'\"":
        return True
    if alike and (line.strip()[0].isupper() in capitals or line.split()[0] == "T:"):
        return True
    # It is a token's value if it is negative, or if the rows need it to add up to 1.
    own, *others = (to_number(each.rpartition(sign)[2]) or 0.0 for each in (line, *rows))
    is_a_value = own < 0 or (own > 0.02 and math.isclose(own + sum(others), 1, abs_tol=0.002))
    return is_a_value and all(row.count(sign) == 1 and to_number(row.split(sign)[1]) for row in rows[:5])
