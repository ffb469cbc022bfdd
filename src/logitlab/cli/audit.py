"""Does a server sample as it was asked to?

Exits 0 if its draws are consistent with the settings, 1 if inconsistent, 3 if inconclusive and 2 on an
error. A key is read from the environment variable LOGITLAB_API_KEY, and other headers from LOGITLAB_HEADERS.
"""

import os
import signal
import threading
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from logitlab.audit.plan import AUDIT_DRAWS, AuditPlan, plan_audit
from logitlab.audit.result import Audit
from logitlab.audit.run import run_audit
from logitlab.cli.model_flags import add_model, needed_model
from logitlab.cli.output import (
    EXIT_CODES,
    add_force,
    add_format,
    check_output,
    emit,
    say,
    tell,
    terminal_progress,
)
from logitlab.cli.settings_flags import add_draws, add_settings, asked_by
from logitlab.experiment.edits import audit_experiment
from logitlab.experiment.saved import save_experiment
from logitlab.models.server.parallel import cancelled_by
from logitlab.reports.asked import seed_of
from logitlab.reports.audit import audit_report


def add_arguments(parser: ArgumentParser) -> None:
    add_model(parser, needs_url=True)
    parser.add_argument("--prompt", metavar="TEXT", help="default: the best of a few built-in prompts")
    add_draws(parser)
    parser.set_defaults(draws=AUDIT_DRAWS)
    parser.add_argument("-o", "--output", metavar="FILE", help="also save the audit, to open in the app")
    add_force(parser)
    add_format(parser)
    add_settings(parser)


def run(args: Namespace) -> int:
    given = asked_by(args).read()
    tell(given.notes)
    if args.output:  # before draws are paid for
        check_output(Path(os.path.expanduser(args.output)), args.force)
    spec = needed_model(args, "an audit")
    with terminal_progress() as progress:
        plan = plan_audit(spec, args.prompt, given.settings, args.draws, seed_of(given), progress)
    with _stop_signals() as stopped:
        if plan.draws:
            tell([plan.warning] if plan.warning else [])
            say(f"Sending {plan.cost} to {plan.endpoint.name}. Ctrl+C stops early.")
        audit = _draw(plan, stopped)
        try:
            if args.output:
                save_experiment(audit_experiment(audit), args.output)
        finally:  # if the file cannot be written, the report is all that is left of the draws
            emit(audit_report(audit), args)
    return EXIT_CODES[audit.verdict]


def _draw(plan: AuditPlan, stopped: threading.Event) -> Audit:
    bar = ExitStack()
    try:
        return run_audit(plan, cancelled_by(stopped, bar.enter_context(terminal_progress())))
    finally:
        with suppress(OSError):  # after a hang-up the bar cannot be cleared, which must not cost the draws
            bar.close()


@contextmanager
def _stop_signals() -> Iterator[threading.Event]:
    """A hang-up or a kill ends the draws as Ctrl+C does. One that is ignored, as under nohup, stays so."""
    stopped = threading.Event()
    is_main = threading.current_thread() is threading.main_thread()
    numbers = [getattr(signal, name) for name in ("SIGHUP", "SIGTERM") if is_main and hasattr(signal, name)]
    numbers = [number for number in numbers if signal.getsignal(number) == signal.SIG_DFL]
    for number in numbers:
        signal.signal(number, lambda *_: stopped.set())
    try:
        yield stopped
    finally:
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)
