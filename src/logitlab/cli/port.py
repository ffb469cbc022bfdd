"""Find the settings that make another engine give the same distribution, and say how near they come."""

from argparse import ArgumentParser, Namespace

from logitlab.cli.experiment_flags import content_from
from logitlab.cli.output import add_format, emit, tell, terminal_progress
from logitlab.cli.settings_flags import add_settings, asked_by
from logitlab.cli.source_flags import add_source
from logitlab.engines.export import TARGETS
from logitlab.experiment.opening import opened
from logitlab.reports.port import port_report


def add_arguments(parser: ArgumentParser) -> None:
    add_source(parser)
    add_settings(parser)
    parser.add_argument("--to", required=True, metavar="ENGINE", help=f"one of: {', '.join(TARGETS)}")
    add_format(parser)


def run(args: Namespace) -> int:
    content = content_from(args)
    experiment = None if args.source is None else opened(content)
    settings, _, notes = asked_by(args).read_over(experiment)
    with terminal_progress() as progress:
        report = port_report(settings, args.to, experiment.source if experiment else None, progress)
    tell(notes)
    emit(report, args)
    return 0
