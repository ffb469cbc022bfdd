"""An audit from the app: a form, the number of requests, then the server's draws as they come."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from logitlab.audit import Audit
from logitlab.audit.run import AuditPlan, plan_audit, run_audit
from logitlab.core.candidates import Ints
from logitlab.core.progress import Progress
from logitlab.core.ranges import Range
from logitlab.display.numbers import counted
from logitlab.display.text import editable, typed
from logitlab.experiment import edits
from logitlab.reports.compare import short_chain
from logitlab.tui.dialogs.questions import Choice, Menu, Prompt
from logitlab.tui.lab import Lab
from logitlab.tui.screen import Screen

AUDIT_DRAWS = Range(1, 10**6, whole=True)


def open_form(lab: Lab) -> None:
    form = lab.audit_form

    def field(
        name: str, title: str, hint: str, read: Callable[[str], object] = str.strip
    ) -> Callable[[], None]:
        def accept(text: str) -> None:
            setattr(form, name, read(text))
            open_form(lab)

        return partial(
            lab.ask,
            Prompt(title, hint, accept, editable((_shown if name == "url" else str)(getattr(form, name)))),
        )

    def flip_chat() -> None:
        form.chat = not form.chat
        open_form(lab)

    ask_url = field("url", "Server", "Such as http://localhost:8080/v1. A key is read from LOGITLAB_API_KEY.")
    choices = [
        Choice(
            "Start",
            "a few probes first; then it says how many requests",
            partial(_plan, lab) if form.url else ask_url,
        ),
        Choice("Server", _shown(form.url) or "not set", ask_url),
        Choice(
            "Model",
            form.model or "the server's own",
            field("model", "Model", "Leave it empty for the server's own."),
        ),
        Choice(
            "Prompt",
            form.prompt or "the best of a few built in",
            field("prompt", "Prompt", "Leave it empty to have one chosen.", typed),
        ),
        Choice("Endpoint", "chat" if form.chat else "completions", flip_chat),
        Choice(
            "Draws",
            f"{form.draws:,}",
            field("draws", "Draws", "", lambda text: int(AUDIT_DRAWS.check(text, "the draws"))),
        ),
    ]
    lab.ask(
        Menu(
            "Audit a server",
            choices,
            f"Theory: {short_chain(lab.experiment.settings)}",
            start=0 if form.url else 1,
        )
    )


def _shown(text: str) -> str:
    """An address without the credentials that it may carry."""
    scheme, mark, rest = text.partition("://")
    return scheme + mark + rest.rpartition("@")[2].partition("?")[0]


def _plan(lab: Lab) -> None:
    form, experiment = replace(lab.audit_form), lab.experiment

    def work(progress: Progress) -> AuditPlan:
        asked = experiment.settings, form.draws, experiment.seed
        return plan_audit(form.url, form.model or None, form.chat, form.prompt or None, *asked, progress)

    def confirm(plan: AuditPlan) -> None:
        hint = f"{counted(form.draws, 'draw')} take {counted(plan.requests, 'request')}."
        hint += f" Hosted APIs charge for them. {plan.warning or ''}"
        lab.ask(
            Menu(
                "Audit",
                [Choice("Send them", "", partial(_run, lab, plan)), Choice("Cancel", "", lambda: None)],
                hint,
            )
        )

    lab.tasks.start("Probing the server", work, confirm)


def _run(lab: Lab, plan: AuditPlan) -> None:
    started = edits.server_counts(
        lab.experiment, plan.position, np.zeros(len(plan.position.tokens), np.int64)
    )

    def show(counts: Ints, audit: Audit | None = None) -> None:
        if lab.experiment.source is started.source:
            lab.store.look(edits.with_server_draws(lab.experiment, counts, audit))
        elif audit:
            lab.store.edit(edits.audit_experiment(audit), "audit", screen=Screen("audit"))

    def work(progress: Progress) -> Audit:
        return run_audit(plan, progress, lambda counts: lab.terminal.on_main(partial(show, counts)))

    lab.tasks.start(
        "Drawing from the server", work, lambda audit: show(audit.counts, audit), keeps_partial=True
    )
    lab.store.edit(started, "audit", screen=replace(lab.screen, view="audit", selected=None))
    lab.store.focus = "view"
