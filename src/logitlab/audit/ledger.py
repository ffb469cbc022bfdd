"""Count a server's draws. Which row a draw belongs to is settled only once all of them are in."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from logitlab.audit.evidence import Sample
from logitlab.audit.listed import ListedTokens, slice_mass
from logitlab.models.server.replies import ODD_TOKEN, ServerAnswer, without_blanks
from logitlab.text.score import UNREPORTED
from logitlab.text.source import Chosen, Position

FEWEST_IDENTICAL = 3
MOST_MISNAMED_SHARE = 0.01  # above this, no token that the logprobs name is trusted
STEADY_NATS = 0.005  # a server whose usual logprob moves less than this has no jitter
TWIN_NATS = 0.05  # there, a logprob this far from the listed one is another token's, with the same text


class _Draw(NamedTuple):
    token: str  # as the logprobs name it, or the reply's text if there are none
    token_id: int | None
    logprob: float | None  # rounded, so that equal draws can be counted together
    text: str  # of the reply
    is_misnamed: bool


class Ledger:
    """Every draw that was asked for ends up as a count, as unlisted or as failed."""

    def __init__(self, listed: ListedTokens, has_raw_logprobs: bool) -> None:
        self.failed = self.redrawn = self.settled = 0
        self._listed, self._has_raw_logprobs = listed, has_raw_logprobs
        self._draws: Counter[_Draw] = Counter()
        self._replies: Counter[tuple[_Draw, ...]] = Counter()  # of whole requests; two are enough to differ
        tokens = listed.position.tokens
        self._rows = {token: row for row, token in enumerate(tokens)}
        self._alike: dict[str, list[int]] = defaultdict(list)  # rows by text without blanks, likeliest first
        for row in np.argsort(-listed.position.logits, kind="stable").tolist():
            self._alike[without_blanks(tokens[row])].append(row)

    def enter(self, asked: int, answers: Sequence[ServerAnswer] = (), faults: int = 0) -> None:
        """A request that failed has no answers."""
        draws = tuple(map(self._draw, answers))
        self._draws.update(draws)
        self.settled += asked
        self.failed += asked - len(draws)
        self.redrawn += asked * faults
        first = next(iter(self._replies), draws)
        if draws and len(draws) == len(first) and len(self._replies) < 2:
            self._replies[tuple(draw._replace(logprob=None) for draw in draws)] += 1

    def _draw(self, answer: ServerAnswer) -> _Draw:
        chosen = answer.tokens[0] if answer.tokens else Chosen(answer.text)
        logprob = chosen.logprob if self._has_raw_logprobs else None
        logprob = round(logprob, 3) if logprob is not None and logprob > UNREPORTED else None
        text = answer.text if len(answer.tokens) <= 1 or answer.is_misnamed else chosen.token
        return _Draw(chosen.token, chosen.token_id, logprob, text, answer.is_misnamed)

    @property
    def identical(self) -> int:
        """The number of requests, if they all got the same reply."""
        requests = self._replies.total()
        return requests if len(self._replies) == 1 and requests >= FEWEST_IDENTICAL else 0

    @property
    def goes_by_text(self) -> bool:
        misnamed = sum(count for draw, count in self._draws.items() if draw.is_misnamed)
        return misnamed > MOST_MISNAMED_SHARE * self._draws.total()

    def _placed(self) -> Iterator[tuple[int | None, str, float | None, int]]:
        """Each kind of draw as its row, token, logprob and count."""
        listed, by_text = self._listed, self.goes_by_text
        for draw, count in self._draws.items():
            if by_text or draw.is_misnamed:
                text = without_blanks(draw.text)
                rows = self._alike.get(text) if text else None
                yield rows[0] if rows else None, draw.text, None, count
            elif not listed.by_id:
                yield self._rows.get(draw.token), draw.token, draw.logprob, count
            elif draw.token_id is not None and draw.token_id < len(listed.rows):
                yield draw.token_id, draw.token, draw.logprob, count
            else:
                yield None if "\ufffd" in draw.token else self._rows.get(draw.token), draw.token, None, count

    def sample(self) -> Sample:
        counts = np.zeros(len(self._listed.sizes), np.int64)
        unlisted, totals, reported = Counter[str](), defaultdict[str, float](float), Counter[str]()
        for row, token, logprob, count in self._placed():
            if row is None:
                unlisted[token] += count
            else:
                counts[row] += count
            if logprob is not None and not ODD_TOKEN.fullmatch(token):
                totals[token] += logprob * count
                reported[token] += count
        logprobs = {token: total / reported[token] for token, total in totals.items()}
        return Sample(counts, unlisted, logprobs, self.failed + self.redrawn)

    def reviewed(self) -> tuple[ListedTokens, float]:
        """The list as the draws have corrected it, and the jitter of its logprobs, in nats."""
        listed = self._listed
        if self.goes_by_text:
            return replace(listed, suspect=self._unclear_by_text(), by_text=True), listed.jitter
        # Draws run in other batches than the probes did, and from a cached prompt, so they jitter more.
        drifts: dict[int, Counter[float]] = defaultdict(Counter)
        for row, _, logprob, count in self._placed():
            if row is not None and logprob is not None and listed.sizes[row] == 1:
                drift = logprob - float(listed.position.logits[row])
                if math.isfinite(drift) and not listed.unreliable[row]:
                    drifts[row][drift] += count
        commonest = sorted(drifts.values(), key=Counter.total)[-10:]
        twins = {}
        if not listed.by_id and commonest and np.median([_rms(each) for each in commonest]) < STEADY_NATS:
            twins = {row: each for row, each in drifts.items() if max(map(abs, each)) > TWIN_NATS}
        steady = sum((each for row, each in drifts.items() if row not in twins), Counter[float]())
        return _with_twins(listed, twins), max(listed.jitter, _rms(steady))

    def _unclear_by_text(self) -> frozenset[int]:
        """Rows that a trimmed text cannot name: blanks, look-alikes, and characters spelled as bytes."""
        texts = {without_blanks(draw.text) for draw in self._draws}
        return frozenset(
            row
            for text, rows in self._alike.items()
            if not text or len(rows) > 1 or not (text.isascii() or text in texts)
            for row in rows
        )


def _rms(drifts: Counter[float]) -> float:
    return math.sqrt(sum(drift**2 * count for drift, count in drifts.items()) / (drifts.total() or 1))


def _with_twins(listed: ListedTokens, twins: dict[int, Counter[float]]) -> ListedTokens:
    """Add the tokens that a list keyed by text had overwritten. Those below its end were never in it."""
    raw, floor = listed.raw, float(listed.raw.logits.min())
    found = [
        (row, logprob)
        for row, drifts in twins.items()
        for drift in {round(drift, 2): drift for drift in drifts if abs(drift) > TWIN_NATS}.values()
        if (logprob := float(listed.position.logits[row]) + drift) > floor
    ]
    listed = replace(listed, suspect=frozenset(twins)) if twins else listed
    if not found:
        return listed
    tokens = (*raw.tokens, *(listed.position.tokens[row] for row, _ in found))
    logits = np.append(raw.logits, [logprob for _, logprob in found])
    covered = raw.covered and slice_mass(logits)
    mended = Position(tokens, logits, raw.values, covered, prompt=raw.prompt)
    return replace(listed, raw=mended)
