"""The likeliest whole answers to a prompt, exactly, and how often sampled runs gave them."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace

from logitlab.answering.likeliest import BUDGET, TOP
from logitlab.answering.sampled import LENGTH
from logitlab.answering.stored import StoredModel
from logitlab.answering.survey import RUNS_OR_NONE, Scope
from logitlab.cli.command import flag_type
from logitlab.cli.model_flags import NAME_A_MODEL, add_model, model_spec
from logitlab.cli.output import add_format, emit, terminal_progress
from logitlab.cli.settings_flags import add_settings, settings_from
from logitlab.core.draws import DEFAULT_SEED, check_seed
from logitlab.core.ranges import Range
from logitlab.errors import LogitlabError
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
    parser.add_argument("--seed", type=flag_type(check_seed), help=f"default: {DEFAULT_SEED}")
    add_settings(parser)
    add_format(parser)


def run(args: Namespace) -> int:
    if (spec := model_spec(args)) is None:
        raise LogitlabError("answers needs a model", hint=NAME_A_MODEL)
    scope = Scope(args.top, args.max_tokens, args.draws, args.budget)
    with terminal_progress() as progress, closing(open_model(spec, progress)) as opened:
        # A bias names its tokens, so the settings wait for the first position, which is then not asked again.
        model = StoredModel(opened)
        settings, notes = settings_from(args, model.next_position(args.prompt, (), progress).tokens)
        seed = DEFAULT_SEED if args.seed is None else args.seed
        report = find_answers(model, args.prompt, settings, scope, seed, progress)
    emit(replace(report, notes=(*notes, *report.notes)), args)
    return 0
