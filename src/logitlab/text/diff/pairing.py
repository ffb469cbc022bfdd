"""Which position of one source is which position of another: those that follow the same text."""

from collections.abc import Generator, Iterator
from dataclasses import dataclass
from itertools import groupby, zip_longest

from logitlab.display.numbers import counted
from logitlab.errors import LogitlabError
from logitlab.text.diff.vocabularies import is_unnamed
from logitlab.text.source import Position
from logitlab.text.stream import Place, PositionStream, numbered_texts
from logitlab.text.tree import shared_length

SAME_TEXT = "Run both models over one text, with `logitlab capture --text`"


Pair = tuple[Place | None, Place | None]  # one is None where the other has no counterpart


@dataclass
class Pairing:
    """Goes through every position of both once. The notes are complete when that is done."""

    first: PositionStream
    second: PositionStream
    notes: list[str]

    def __iter__(self) -> Iterator[Pair]:
        heads = self.first.first, self.second.first
        self.by_number = any(map(is_unnamed, heads))
        has_numbers = all(each.chosen and _number(each) is not None for each in heads)
        if all(each.chosen for each in heads) and (has_numbers or not self.by_number):
            return self._by_text()
        return self._by_order()

    def _by_order(self) -> Iterator[Pair]:
        counts = self.first.count, self.second.count
        if None not in counts and counts[0] != counts[1]:
            raise _lengths_differ(f", {counts[0]:,} positions against {counts[1]:,}")
        for one, other in zip_longest(numbered_texts(self.first), numbered_texts(self.second)):
            if one is None or other is None:
                raise _lengths_differ("")
            prompts = one.position.prompt, other.position.prompt
            if all(prompts) and prompts[0] != prompts[1]:
                raise _prompts_differ(one, other)
            yield one, other
        if (counts[0] or counts[1]) != 1 and not (self.first.first.prompt and self.second.first.prompt):
            self.notes.append("The text is not in both, so the positions were paired in order")

    def _by_text(self) -> Iterator[Pair]:
        texts = (
            groupby(numbered_texts(side), lambda place: place.text) for side in (self.first, self.second)
        )
        parted, spare = [], 0
        for ones, others in zip_longest(*texts):
            if ones is None or others is None:
                spare += 1
                continue
            parting = yield from self._one_text(ones[1], others[1])
            if parting:
                parted.append(parting)
        self.notes += parted[:1]
        if len(parted) > 1:
            self.notes.append(f"The same goes for {counted(len(parted) - 1, 'more text')}")
        if spare:
            self.notes.append(f"One has {counted(spare, 'text')} more than the other, which were left out")

    def _one_text(self, ones: Iterator[Place], others: Iterator[Place]) -> Generator[Pair, None, str]:
        """Steps whichever side has read less. Returns what to say if they do not both reach the end."""
        one: Place | None = next(ones)
        other: Place | None = next(others)
        assert one and other
        ahead = self._openings(one, other)  # what each has read beyond the text that they have in common
        last = one, other
        while one and other:
            common = shared_length(*ahead)
            ahead = [text[common:] for text in ahead]
            if all(ahead):
                ours, theirs = (place.position.chosen and place.position.chosen.token for place in last)
                tokens = f"{ours!r} against {theirs!r}"
                return f"The texts part at position {last[0].at} ({tokens}), so the rest was left out"
            steps_first, steps_second = not ahead[0], not ahead[1]
            yield one if steps_first else None, other if steps_second else None
            last = one if steps_first else last[0], other if steps_second else last[1]
            if steps_first:
                ahead[0], one = self._taken(one.position), next(ones, None)
            if steps_second:
                ahead[1], other = self._taken(other.position), next(others, None)
        if one or other:
            longer = self.first if one else self.second
            return f"The text is longer in {longer.name}, and only their common beginning was compared"
        return ""

    def _openings(self, one: Place, other: Place) -> list[bytes]:
        prompts = [self._prompt(place.position) for place in (one, other)]
        short, long = sorted(prompts, key=len)
        if not long.startswith(short):
            raise _prompts_differ(one, other)
        behind = (one, other)[prompts.index(short)].position
        taken = short + self._taken(behind)
        if short == long or long.startswith(taken) or taken.startswith(long):
            return prompts
        if short:
            raise _prompts_differ(one, other)
        note = "Only one of them records its prompt, and the other was taken to have the same"
        if note not in self.notes:
            self.notes.append(note)
        return [b"", b""]

    def _prompt(self, position: Position) -> bytes:
        if self.by_number:
            return b"".join(b"%d," % index for index in position.prompt_ids)
        return position.prompt.encode(errors="surrogatepass")

    def _taken(self, position: Position) -> bytes:
        if position.chosen is None:
            return b""
        if self.by_number:
            return b"%r," % _number(position)
        return position.chosen.piece or position.chosen.token.encode(errors="surrogatepass")


def _number(position: Position) -> int | None:
    """The model's own number for the token taken."""
    assert position.chosen is not None
    if position.chosen.token_id is not None or position.is_slice:
        return position.chosen.token_id
    return position.chosen.index


def _lengths_differ(figures: str) -> LogitlabError:
    return LogitlabError(
        f"the lengths differ{figures}, and there is no text to line them up by", hint=SAME_TEXT
    )


def _prompts_differ(one: Place, other: Place) -> LogitlabError:
    prompts = [place.position.prompt for place in (one, other)]
    start = max(shared_length(*prompts) - 15, 0)
    quoted = " against ".join(repr(prompt[start : start + 40]) for prompt in prompts)
    return LogitlabError(
        f"the texts differ before position {one.at}" + (f": {quoted}" if all(prompts) else ""), hint=SAME_TEXT
    )
