"""Print theory against measured."""

from argparse import ArgumentParser, Namespace

from logitlab.cli.experiment_flags import add_counts, add_experiment, experiment_from
from logitlab.cli.output import add_format, emit, tell, write_out
from logitlab.cli.settings_flags import flag_type
from logitlab.engines.export import TARGETS, write_settings
from logitlab.experiment.analysis import Analysis
from logitlab.experiment.table import token_index
from logitlab.reports.show import ROWS, TABLE_ROWS, show_report


def add_arguments(parser: ArgumentParser) -> None:
    add_experiment(parser)
    add_counts(parser)
    rows = parser.add_mutually_exclusive_group()
    rows.add_argument(
        "--top",
        type=flag_type(lambda text: int(ROWS.check(text, "the number of rows"))),
        metavar="N",
        help=f"only the N likeliest tokens (default: {TABLE_ROWS}; all in JSON and CSV)",
    )
    rows.add_argument("--all", action="store_true", help="every token")
    parser.add_argument("--target", metavar="TOKEN", help="also this token's loss; its text, or #INDEX")
    parser.add_argument("--export-settings", choices=TARGETS, help="print the chain in that form instead")
    add_format(parser)


def run(args: Namespace) -> int:
    experiment, notes = experiment_from(args)
    if args.export_settings:
        text, unexpressed = write_settings(experiment.settings, args.export_settings)
        write_out(text.rstrip("\n") + "\n")
        tell([*notes, *unexpressed])
        return 0
    target = None if args.target is None else token_index(experiment.table.tokens, args.target)
    everything = args.all or args.format in ("json", "csv")
    top = args.top or (None if everything else TABLE_ROWS)
    emit(show_report(Analysis(experiment), top, target), args, notes)
    return 0
