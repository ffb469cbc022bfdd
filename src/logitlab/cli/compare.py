"""Run the same settings through several engines. Each fills what is unset with its own defaults."""

from argparse import ArgumentParser, Namespace

from logitlab.cli.experiment_flags import add_experiment, experiment_from
from logitlab.cli.output import add_format, emit
from logitlab.engines import COMPARED
from logitlab.experiment.analysis import Analysis
from logitlab.reports.compare import OWN_ORDER, compare_report, engine_names


def add_arguments(parser: ArgumentParser) -> None:
    add_experiment(parser)
    parser.add_argument(
        "--engines", default=",".join(COMPARED), metavar="LIST", help="or all (default: %(default)s)"
    )
    add_format(parser)


def run(args: Namespace) -> int:
    names = engine_names(args.engines)
    experiment, notes = experiment_from(args)
    emit(compare_report(Analysis(experiment), names), args, (*notes, OWN_ORDER) if args.chain else notes)
    return 0
