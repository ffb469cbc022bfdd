"""Ask a server for an audit's draws, and count them."""

import json
import math
import queue
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from logitlab.audit import Audit, Evidence, judge
from logitlab.audit.plan import DEFAULT_DRAWS, SEED_STRIDE, AuditPlan, plan_audit
from logitlab.core.candidates import Ints
from logitlab.core.draws import generator
from logitlab.core.progress import Progress, silent
from logitlab.errors import Cancelled
from logitlab.models.server.client import POLL_SECONDS
from logitlab.models.server.failures import ServerError
from logitlab.models.server.replies import ServerAnswer
from logitlab.text.source import Chosen

__all__ = ["DEFAULT_DRAWS", "AuditPlan", "plan_audit", "run_audit"]

CONCURRENCY = 4
REPORT_SECONDS = 0.1
# A 500 may be one token's doing, so it takes many in a row to give up; any other failure counts for more.
STRIKES, STRIKES_UNLESS_500 = 40, 10
FEWEST_IDENTICAL = 3

Draws = tuple[list[ServerAnswer], int]
_Outcome = tuple[int, Draws | Exception]  # the draws that a request asked for, and what came of it


def run_audit(
    plan: AuditPlan, progress: Progress = silent, on_counts: Callable[[Ints], None] | None = None
) -> Audit:
    """If it is cancelled or interrupted, the audit is of the draws so far."""
    ledger, stop = _Ledger(plan), threading.Event()
    outcomes: queue.SimpleQueue[_Outcome] = queue.SimpleQueue()
    reported = -math.inf
    try:
        _start(plan, outcomes, stop)
        while ledger.settled < plan.draws and ledger.strikes < STRIKES:
            progress(f"Drawing {ledger.settled:,} of {plan.draws:,}", ledger.settled / plan.draws)
            try:
                ledger.enter(*outcomes.get(timeout=POLL_SECONDS))
            except queue.Empty:
                continue
            if on_counts and time.monotonic() - reported >= REPORT_SECONDS:
                reported = time.monotonic()
                on_counts(ledger.counts.copy())
    except (Cancelled, KeyboardInterrupt):
        pass
    finally:
        stop.set()
        plan.endpoint.client.close()
    if ledger.last_error and ledger.strikes >= STRIKES and not ledger.answers:
        raise ledger.last_error
    audit = judge(ledger.evidence(), plan.settings)
    if ledger.strikes >= STRIKES and audit.verdict == "consistent":  # a dead server must not pass a gate
        audit = replace(
            audit,
            verdict="inconclusive",
            explanation="the server stopped answering, though the draws until then were as asked",
            remedy="Mend the cause of the failures, then audit again",
        )
    return replace(
        audit,
        notes=(*ledger.notes(), *audit.notes),
        server=plan.endpoint.name + (" (chat)" if plan.endpoint.chat else ""),
        request=json.dumps(plan.fields),
    )


def _start(plan: AuditPlan, outcomes: "queue.SimpleQueue[_Outcome]", stop: threading.Event) -> None:
    seeds = generator(plan.seed).choice(2**31 // SEED_STRIDE - 1, plan.requests, replace=False) + 1
    jobs: queue.SimpleQueue[tuple[int, int]] = queue.SimpleQueue()
    for at, seed in enumerate(seeds.tolist()):
        jobs.put((min(plan.choices, plan.draws - at * plan.choices), seed * SEED_STRIDE))

    def unless_stopped(doing: str, fraction: float | None = None, /) -> None:
        if stop.is_set():
            raise Cancelled

    def work() -> None:
        while True:
            count = 0
            try:
                count, seed = jobs.get_nowait()
                outcomes.put(
                    (
                        count,
                        plan.endpoint.draw(plan.position.prompt, plan.fields, count, seed, unless_stopped),
                    )
                )
            except (queue.Empty, Cancelled):
                return
            except Exception as error:
                outcomes.put((count, error))

    # Not an executor: Python waits for its threads at exit, and a request may take minutes.
    for _ in range(CONCURRENCY):
        threading.Thread(target=work, daemon=True).start()


class _Ledger:
    """Every draw that was asked for ends up as a count, as unlisted or as failed."""

    def __init__(self, plan: AuditPlan) -> None:
        self.plan = plan
        self.counts = np.zeros(len(plan.position.tokens), np.int64)
        self.unlisted = self.failed = self.redrawn = self.settled = self.strikes = 0
        self.last_error: ServerError | None = None
        self.answers: Counter[tuple[str, ...]] = Counter()  # of whole requests; two are enough to differ
        self._rows = {token: row for row, token in enumerate(plan.position.tokens)}
        self._drifts: list[float] = []

    def enter(self, asked: int, outcome: Draws | Exception) -> None:
        if isinstance(outcome, ServerError):
            self.failed += asked
            self.strikes += 1 if outcome.status == 500 else STRIKES_UNLESS_500
            self.last_error = outcome
        elif isinstance(outcome, Exception):
            raise outcome
        else:
            self.strikes = 0
            tokens = [each.tokens[0] if each.tokens else Chosen(each.text) for each in outcome[0]]
            self.failed += asked - len(tokens)
            self.redrawn += asked * outcome[1]
            if not self.answers or (asked == self.plan.choices and len(self.answers) < 2):
                self.answers[tuple(chosen.token for chosen in tokens)] += 1
            for chosen in tokens:
                self._count(chosen)
        self.settled += asked

    def _count(self, chosen: Chosen) -> None:
        listing = self.plan.listing
        row = chosen.token_id if listing.by_id else self._rows.get(chosen.token)
        if row is None and listing.by_id and "\ufffd" not in chosen.token:
            row = self._rows.get(chosen.token)
        if row is None or row >= len(self.counts):
            self.unlisted += 1
            return
        self.counts[row] += 1
        # Draws run in other batches than the probes did, and from a cached prompt, so they jitter more.
        listed = float(listing.position.logits[row])
        is_comparable = listing.sizes[row] == 1 and not listing.unreliable[row] and math.isfinite(listed)
        if chosen.logprob is not None and is_comparable and not self.plan.after_temperature:
            self._drifts.append(chosen.logprob - listed)

    def evidence(self) -> Evidence:
        plan = self.plan
        drift = float(np.sqrt(np.mean(np.square(self._drifts)))) if self._drifts else 0.0
        return Evidence(
            plan.listing,
            self.counts,
            self.unlisted,
            self.failed,
            self.redrawn,
            max(plan.listing.jitter, drift),
            self.answers.total()
            if len(self.answers) == 1 and self.answers.total() >= FEWEST_IDENTICAL
            else 0,
            plan.engine,
            plan.obstacle,
        )

    def notes(self) -> Iterator[str]:
        if self.settled < self.plan.draws:
            why = "Gave up" if self.strikes >= STRIKES else "Stopped"
            yield f"{why} after {self.settled:,} of {self.plan.draws:,} draws."
        if self.last_error:
            yield f"The last failure: {self.last_error.what}."
        if self.redrawn:
            yield f"{self.redrawn:,} draws were asked for again after a server error."
        if self.plan.after_temperature:
            yield "This server reports logprobs after temperature, so they were read at temperature 1."
