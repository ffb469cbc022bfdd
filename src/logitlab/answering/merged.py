"""Answers as a tree, in which the beginnings that they share are merged."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from logitlab.answering.answer import Answer
from logitlab.answering.stored import NOT_EXPLORED
from logitlab.text.source import Chosen
from logitlab.text.tree import shared_length


@dataclass(frozen=True, eq=False)
class Node:
    """A stretch of tokens on which all the answers through it agree."""

    tokens: tuple[Chosen, ...]  # from the root to its end
    text: str  # what it adds
    before: str  # the text that leads to it
    probability: float | None  # that an answer begins with `tokens`; None where only the runs are known
    count: int  # the runs that do
    ended: bool = False
    explored: bool = True  # false where the logits that come next are not stored
    children: tuple["Node", ...] = ()  # the likeliest first

    @property
    def parting_pairs(self) -> int:
        """The pairs of runs that agree up to its end and differ on the next token."""
        if not self.children:
            return 0
        return math.comb(self.count, 2) - sum(math.comb(child.count, 2) for child in self.children)

    def walk(self) -> Iterator["Node"]:
        """It and all below it, each before its children."""
        waiting = [self]
        while waiting:
            yield (node := waiting.pop())
            waiting.extend(reversed(node.children))


def merged(answers: Sequence[Answer], hidden: Sequence[Answer] = ()) -> Node:
    """The root adds no text. The runs of `hidden` answers are counted as far as they follow the others."""
    runs = sum(answer.count for answer in (*answers, *hidden))
    return Node((), "", "", 1.0, runs, children=_children(answers, hidden, 0))


def busiest_fork(root: Node) -> Node | None:
    """Where runs most often part, in a tree that hides none. None if they never do, or it cannot be told."""
    fork = max(root.walk(), key=lambda node: node.parting_pairs)
    unexplored_pairs = max((math.comb(node.count, 2) for node in root.walk() if not node.explored), default=0)
    return fork if fork.parting_pairs >= max(unexplored_pairs, 1) else None


def _children(answers: Sequence[Answer], hidden: Sequence[Answer], start: int) -> tuple[Node, ...]:
    groups: dict[tuple[Chosen, ...], list[Answer]] = {}
    for answer in answers:
        groups.setdefault(answer.tokens[start : start + 1], []).append(answer)
    nodes = [_node(group, hidden, start) for group in groups.values()]
    return tuple(sorted(nodes, key=lambda node: (-(node.probability or 0), -node.count)))


def _node(group: Sequence[Answer], hidden: Sequence[Answer], start: int) -> Node:
    first, is_leaf = group[0], len(group) == 1
    end = min(shared_length(first.tokens, answer.tokens) for answer in group)
    hidden = [answer for answer in hidden if answer.tokens[start:end] == first.tokens[start:end]]
    explored = first.tokens[end - 1 : end] != (NOT_EXPLORED,)
    return Node(
        first.tokens[: end if explored else end - 1],
        "".join(first.pieces[start:end]),
        "".join(first.pieces[:start]),
        min(math.exp(math.fsum(first.logprobs[:end])), 1.0) if first.logprobs else None,
        sum(answer.count for answer in (*group, *hidden)),
        is_leaf and first.ended and explored,
        explored,
        () if is_leaf else _children(group, hidden, end),
    )
