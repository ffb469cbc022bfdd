"""A tree of answers on screen: each branch with its probability, its runs and a bar."""

from collections.abc import Callable
from functools import partial

from rich.cells import cell_len

from logitlab.answering.merged import Node
from logitlab.display.numbers import percent, whole
from logitlab.display.text import pad, printable
from logitlab.reports.answer_tree import FORK_MARK, TreeRow, ending, node_label, tree_rows
from logitlab.tui.frame import Frame
from logitlab.tui.lab import Lab
from logitlab.tui.render.bars import marked_bar
from logitlab.tui.render.lines import WAITING, Line, fit, selected, spread, wrap
from logitlab.tui.render.targets import clickable

FIGURES_WIDTH = 16
SHORT_TEXT, WIDEST_TEXT = 28, 72  # the text's column has one of two widths, so that the bars seldom move


def tree_lines(
    frame: Frame,
    root: Node,
    prompt: str,
    cursor: Node | None,
    fork: Node | None,
    width: int,
    height: int,
    mark: Callable[[Node], str] = lambda node: "",
    press: Callable[[Node, Lab, int], None] | None = None,
    awaits_runs: bool = False,
    about: str = "",
) -> list[Line]:
    """A heading, then the page that holds the cursor."""
    rows = tree_rows(root)
    labels = [node_label(row.node, frame.ascii_only) for row in rows]
    is_short = all(
        len(row.guide) + cell_len(label + ending(row.node) + mark(row.node)) + 5 <= SHORT_TEXT
        for row, label in zip(rows[1:], labels[1:], strict=True)
    )
    left = (
        min(text_width(width), SHORT_TEXT)
        if is_short and cell_len(prompt) + 4 <= SHORT_TEXT
        else text_width(width)
    )
    labels[0], bar_width = _prompt_label(frame, prompt, left), width - left - FIGURES_WIDTH
    lines: list[Line] = []
    at_cursor = range(1)
    for row, label in zip(rows, labels, strict=True):
        node = row.node
        notes = (mark(node), FORK_MARK if fork and node.tokens == fork.tokens else "")
        is_on_path = cursor is not None and cursor.tokens[: len(node.tokens)] == node.tokens
        first, *rest = _text_lines(row, label, " ".join(filter(None, notes)), is_on_path, left)
        block = [[*first, *_figures(frame, node, None if awaits_runs else root.count, bar_width)], *rest]
        if node is cursor:
            at_cursor = range(len(lines), len(lines) + len(block))
            block[0][0] = ("▸", "text")
            block = [selected(fit(line, width)) for line in block]
        lines += [clickable(line, partial(press, node)) for line in block] if press else block
    room = max(height - 1, 1)
    start = min(
        max(at_cursor.stop - room, at_cursor.start // room * room), at_cursor.start, max(len(lines) - room, 0)
    )
    if len(lines) > room:
        about = f"rows {start + 1}-{min(start + room, len(lines))} of {len(lines):,}"
    heading = [
        (f" {pad(about, left - 1)}", "muted"),
        (f"{'theory':>7}", "theory"),
        (f"{'runs':>7}  ", "measured"),
    ]
    return [
        [*heading, *spread([("0", "muted")], [("100%", "muted")], bar_width)],
        *lines[start : start + room],
    ]


def text_width(width: int) -> int:
    return min((width - FIGURES_WIDTH) * 3 // 4, WIDEST_TEXT)


def tree_height(root: Node, width: int, ascii_only: bool) -> int:
    """The lines that `tree_lines` needs to show all of it."""
    rows = tree_rows(root)[1:]
    return 2 + sum(
        len(_text_lines(row, node_label(row.node, ascii_only), "", False, text_width(width))) for row in rows
    )


def _prompt_label(frame: Frame, prompt: str, width: int) -> str:
    """Its end, since that is where the answers go on."""
    text = printable(prompt[-width:], frame.ascii_only)
    if cell_len(text) <= width - 4 and len(prompt) <= width:
        return text or "(the start)"
    while cell_len(text) > width - 5:
        text = text[1:]
    return f"…{text}"


def _text_lines(row: TreeRow, label: str, notes: str, is_on_path: bool, width: int) -> list[Line]:
    node = row.node
    # In a deep tree the outermost guides give way to the text.
    guide, under = (f"…{each[1 - width // 2 :]}" if len(each) > width // 2 else each for each in row[1:])
    role = "muted" if not node.explored else "text bold" if is_on_path else "text"
    words = " ".join(filter(None, (label, ending(node))))
    texts = wrap(words, width - len(guide) - 2 - (len(notes) + 1 if len(notes) > 1 else 1), role)
    texts[-1].append((f" {notes}", "accent bold"))
    return [
        [
            (" ", "text"),
            *fit([(under if place else guide, "accent" if is_on_path else "border"), *text], width - 1),
        ]
        for place, text in enumerate(texts)
    ]


def _figures(frame: Frame, node: Node, runs: int | None, bar_width: int) -> Line:
    theory = node.probability
    if runs is None:
        return [
            (f"{WAITING if theory is None else percent(theory):>7}", "theory"),
            (f"{WAITING:>7}  ", "muted"),
            *marked_bar(0, theory, bar_width, frame.ascii_only),
        ]
    return [
        (f"{percent(theory):>7}", "theory"),
        (f"{whole(node.count, 6):>7}  ", "measured" if node.count else "muted"),
        *marked_bar(node.count / max(runs, 1), theory, bar_width, frame.ascii_only),
    ]
