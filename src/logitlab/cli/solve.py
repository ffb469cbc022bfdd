"""Find the temperature that gives an entropy or a top probability, with the other samplers as set."""

from argparse import ArgumentParser, Namespace

from logitlab.cli.experiment_flags import add_experiment, experiment_from
from logitlab.cli.output import add_format, emit
from logitlab.reports.sweep import solve_report


def add_arguments(parser: ArgumentParser) -> None:
    add_experiment(parser)
    goal = parser.add_mutually_exclusive_group(required=True)
    goal.add_argument("--entropy", type=float, metavar="BITS")
    goal.add_argument("--top-prob", type=float, metavar="P", help="the likeliest token's probability")
    add_format(parser)


def run(args: Namespace) -> int:
    experiment, notes = experiment_from(args)
    emit(solve_report(experiment, args.entropy, args.top_prob), args, notes)
    return 0
