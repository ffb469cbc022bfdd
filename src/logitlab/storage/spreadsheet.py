"""CSV that is safe in a spreadsheet and in a terminal, and the way back to the exact text.

A cell that could act gets a leading apostrophe and backslash escapes. Every other cell is literal, so most
tokens reach other programs unchanged.
"""

import csv
import io
import re
from collections.abc import Iterable, Sequence

OWN_HEADER = ("index", "token", "logit", "theory", "count", "measured", "delta", "cut_by")

_SIGN = "[-=+@＝＋－＠]"
# A spreadsheet that splits on semicolons ignores our quotes, and also starts a cell after ; or a newline.
_FORMULA = re.compile(rf'(?:\A\s*|[;\n][\s"]*){_SIGN}')
_ESCAPE = re.compile(r"\\(?:x[0-9a-f]{2}|u[0-9a-f]{4}|U00(?:0[0-9a-f]|10)[0-9a-f]{4}|[ntr\\])")


def csv_text(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    out = io.StringIO()
    writer = csv.writer(out, lineterminator="\n")
    writer.writerow(map(guard, header))
    writer.writerows([guard(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)
    return out.getvalue()


def guard(text: str) -> str:
    acts = text.startswith("'") or _FORMULA.search(text)
    if not acts and text.replace("\n", "").isprintable():
        return text
    escaped = (c if c.isprintable() and c != "\\" else c.encode("unicode_escape").decode() for c in text)
    return "'" + re.sub(rf';(?=[\s"]*{_SIGN})', r"\\x3b", "".join(escaped))


def unguard(cell: str) -> str:
    if not cell.startswith("'"):
        return cell
    return _ESCAPE.sub(lambda match: match[0].encode().decode("unicode_escape"), cell[1:])
