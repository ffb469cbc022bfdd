"""Find the temperature that gives an entropy or a top probability, with the other samplers as set."""

from argparse import ArgumentParser, Namespace

from logitlab.cli.experiment_flags import add_experiment, experiment_from
from logitlab.cli.output import add_format, emit, tell
from logitlab.core.information import bits
from logitlab.display.numbers import fixed, percent
from logitlab.experiment.analysis import Analysis
from logitlab.experiment.edits import set_settings
from logitlab.reports.heading import heading
from logitlab.reports.report import Column, Report
from logitlab.sampling.labels import temperature_name

COLUMNS = (
    Column(
        "temperature", "temperature", lambda value: f"{fixed(value, 4)} {temperature_name(value)}".rstrip()
    ),
    Column("entropy_bits", "entropy (bits)", lambda value: fixed(value, 4)),
    Column("top_prob", "top token", percent),
)


def add_arguments(parser: ArgumentParser) -> None:
    add_experiment(parser)
    goal = parser.add_mutually_exclusive_group(required=True)
    goal.add_argument("--entropy", type=float, metavar="BITS")
    goal.add_argument("--top-prob", type=float, metavar="P", help="the likeliest token's probability")
    add_format(parser)


def run(args: Namespace) -> int:
    experiment, notes = experiment_from(args)
    sweep = Analysis(experiment).sweep()
    if args.entropy is None:
        temperature = sweep.solve(lambda theory: theory.top_prob, args.top_prob, "top probability")
    else:
        temperature = sweep.solve(lambda theory: bits(theory.entropy_nats), args.entropy, "entropy in bits")
    solved = Analysis(set_settings(experiment, experiment.settings.with_value("temperature", temperature)))
    theory = solved.theory
    row = {"temperature": temperature, "entropy_bits": bits(theory.entropy_nats), "top_prob": theory.top_prob}
    emit(Report(heading(solved), COLUMNS, [row], row, notes=solved.notes), args)
    tell(notes)
    return 0
