"""Print a row for each temperature, or for each value of another sampler."""

from argparse import ArgumentParser, Namespace

from logitlab.cli.experiment_flags import add_experiment, add_sweep, experiment_from
from logitlab.cli.output import add_format, emit
from logitlab.experiment.analysis import Analysis
from logitlab.reports.sweep import sweep_report


def add_arguments(parser: ArgumentParser) -> None:
    add_experiment(parser)
    add_sweep(parser)
    add_format(parser)


def run(args: Namespace) -> int:
    experiment, notes = experiment_from(args)
    emit(sweep_report(Analysis(experiment)), args, notes)
    return 0
