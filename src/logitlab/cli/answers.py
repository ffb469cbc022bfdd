"""The likeliest whole answers to a prompt, exactly, and how often sampled runs gave them."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from contextlib import closing

from logitlab.answering.likeliest import BUDGET, TOP
from logitlab.answering.sampled import LENGTH
from logitlab.answering.survey import RUNS_OR_NONE, Scope
from logitlab.cli.model_flags import add_model, needed_model
from logitlab.cli.output import add_format, emit, terminal_progress
from logitlab.cli.settings_flags import add_seed, add_settings, asked_by, flag_type
from logitlab.core.ranges import Range
from logitlab.models.connect import open_model
from logitlab.reports.answers import find_answers


def _within(allowed: Range) -> Callable[[str], int]:
    return flag_type(lambda text: int(allowed.check(text, "it")))


def add_arguments(parser: ArgumentParser) -> None:
    add_model(parser)
    parser.add_argument(
        "--prompt", required=True, metavar="TEXT", help="the text that the answers go on from"
    )
    for flags, allowed, default, meaning in (
        (["--top"], TOP, Scope.top, "how many answers to list"),
        (["--max-tokens"], LENGTH, Scope.max_tokens, "where an answer is cut off"),
        (["-n", "--draws"], RUNS_OR_NONE, Scope.runs, "how many answers to sample"),
    ):
        parser.add_argument(
            *flags,
            type=_within(allowed),
            default=default,
            metavar="N",
            help=f"{meaning} (default: {default})",
        )
    parser.add_argument(
        "--budget",
        type=_within(BUDGET),
        metavar="N",
        help="the most prefixes that the exact search asks about (default: 500, or 20 for each of --top)",
    )
    add_seed(parser.add_argument)
    add_settings(parser)
    add_format(parser)


def run(args: Namespace) -> int:
    spec = needed_model(args, "answers")
    scope = Scope(args.top, args.max_tokens, args.draws, args.budget)
    with terminal_progress() as progress, closing(open_model(spec, progress)) as model:
        report = find_answers(model, args.prompt, asked_by(args), scope, progress)
    emit(report, args)
    return 0
