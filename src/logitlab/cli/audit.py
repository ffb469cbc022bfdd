"""Does a server sample as it was asked to?

Exits 0 if its draws are consistent with the settings, 1 if inconsistent, 3 if inconclusive and 2 on an
error. A key is read from the environment variable LOGITLAB_API_KEY.
"""

import os
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from logitlab.audit.run import DEFAULT_DRAWS, plan_audit, run_audit
from logitlab.cli.output import add_force, add_format, check_output, emit, tell, terminal_progress
from logitlab.cli.settings_flags import add_draws, add_settings, settings_from
from logitlab.core.draws import DEFAULT_SEED
from logitlab.display.numbers import counted
from logitlab.display.text import printable
from logitlab.experiment.edits import audit_experiment
from logitlab.experiment.saved import save_experiment
from logitlab.reports.audit import audit_report

EXIT_CODES = {"consistent": 0, "inconsistent": 1, "inconclusive": 3}


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--url", required=True, help="an OpenAI-compatible server: http://host:port/v1")
    parser.add_argument("--model", metavar="NAME", help="needed if the server has several")
    parser.add_argument("--chat", action="store_true", help="send the prompt as a user's chat message")
    parser.add_argument("--prompt", metavar="TEXT", help="default: the best of a few built-in prompts")
    add_draws(parser)
    parser.set_defaults(draws=DEFAULT_DRAWS)
    parser.add_argument("-o", "--output", metavar="FILE", help="also save the audit, to open in the app")
    add_force(parser)
    add_format(parser)
    add_settings(parser)


def run(args: Namespace) -> int:
    settings, notes = settings_from(args)
    tell(notes)
    if args.output:  # before draws are paid for
        check_output(Path(os.path.expanduser(args.output)), args.force)
    seed = DEFAULT_SEED if args.seed is None else args.seed
    with terminal_progress() as progress:
        plan = plan_audit(args.url, args.model, args.chat, args.prompt, settings, args.draws, seed, progress)
    tell([plan.warning] if plan.warning else [])
    cost = f"{counted(plan.requests, 'request')} for {counted(plan.draws, 'one-token draw')}"
    print(printable(f"Sending {cost} to {plan.endpoint.name}. Ctrl+C stops early."), file=sys.stderr)
    with terminal_progress() as progress:
        audit = run_audit(plan, progress)
    emit(audit_report(audit), args)
    if args.output:
        save_experiment(audit_experiment(audit), args.output)
    return EXIT_CODES[audit.verdict]
