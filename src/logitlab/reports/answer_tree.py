"""The tree of answers as rows of text and as data, the same in the app, in Markdown and in JSON."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from logitlab.answering.merged import Node
from logitlab.display.numbers import percent, whole
from logitlab.display.text import printable

FORK_MARK = "◆"
UNEXPLORED_MARK = "(?)"
PROMPT_SHOWN = 40  # characters, from its end


class TreeRow(NamedTuple):
    node: Node
    guide: str  # the lines that lead to it
    under: str  # the same columns, for the rows that its text wraps onto


def tree_rows(root: Node) -> list[TreeRow]:
    rows, waiting = [], [TreeRow(root, "", "")]
    while waiting:
        rows.append(row := waiting.pop())
        for child in reversed(row.node.children):
            fork, under = ("└ ", "  ") if child is row.node.children[-1] else ("├ ", "│ ")
            waiting.append(TreeRow(child, row.under + fork, row.under + under))
    return rows


def node_label(node: Node, ascii_only: bool = False) -> str:
    """Words read without their leading space. A piece that goes on with a word has a hyphen before it."""
    if not node.text:
        return "(part of a character)" if node.explored and not node.ended else ""
    text = printable(node.text, ascii_only)
    joins = node.before[-1:].isalnum() and text[0].isalnum()
    return f"-{text}" if joins else text.removeprefix(" ") or "(space)"


def ending(node: Node) -> str:
    """Why a branch stops, unless its text shows that, as the toy's full stop does."""
    if node.children:
        return ""
    if node.ended:
        return "" if node.tokens[-1].token and node.text.endswith(node.tokens[-1].token) else "(end)"
    return "…" if node.explored else UNEXPLORED_MARK


def tree_drawing(root: Node, prompt: str, fork: Node | None) -> Iterator[str]:
    yield " theory   runs  tree" if root.count else " theory  tree"
    for node, guide, _ in tree_rows(root):
        label = printable(prompt[-PROMPT_SHOWN:]) if node is root else node_label(node)
        words = (label, ending(node), FORK_MARK if fork and node.tokens == fork.tokens else "")
        figures = f"{percent(node.probability):>7}" + (f"{whole(node.count, 6):>7}" if root.count else "")
        yield f"{figures}  {guide}{' '.join(filter(None, words))}"


def tree_data(node: Node) -> dict[str, Any]:
    return {
        "text": node.text,
        "theory": node.probability,
        "count": node.count,
        "ended": node.ended,
        "children": list(map(tree_data, node.children)),
    }
