"""The commands that report on one position. They share most of their flags."""

from argparse import ArgumentParser, Namespace
from functools import partial

from logitlab.cli import flags
from logitlab.cli.output import add_format, print_report, tell, write_out
from logitlab.commands.position import TABLE_ROWS, compare, show, solve, sweep
from logitlab.engines import COMPARED
from logitlab.engines.export import TARGETS, write_settings


def add_arguments(parser: ArgumentParser) -> None:
    name, add = parser.prog.split()[-1], parser.add_argument
    parser.set_defaults(command=name)
    flags.add_model(parser)
    flags.add_prompt(parser)
    flags.add_experiment(parser)
    if name == "show":
        parser.description = "Print theory against measured."
        flags.add_counts(parser)
        rows = parser.add_mutually_exclusive_group().add_argument
        rows("--top", metavar="N", help=f"rows (default: {TABLE_ROWS}; all in JSON and CSV)")
        rows("--all", action="store_true", help="every token")
        add("--target", metavar="TOKEN", help="also this token's loss; its text, or #INDEX")
        add("--export-settings", choices=TARGETS, metavar="ENGINE", help="print only the chain, for it")
    elif name == "sweep":
        parser.description = "Print a row for each temperature, or for each value of another sampler."
        flags.add_sweep(parser)
    elif name == "solve":
        parser.description = "Find the temperature that reaches a goal, with the other samplers as set."
        goal = parser.add_mutually_exclusive_group(required=True).add_argument
        goal("--entropy", type=float, metavar="BITS", help="the entropy to reach")
        goal("--top-prob", type=float, metavar="P", help="the likeliest token's probability")
    else:
        parser.description = "Run the same settings in several engines, each with its own defaults."
        add("--engines", default=",".join(COMPARED), metavar="LIST", help="or all (default: %(default)s)")
    add_format(parser)


def run(args: Namespace) -> int:
    request = flags.request(args)._replace(model=flags.model(args), prompt=flags.prompt(args))
    if args.command == "sweep":
        return print_report(args, partial(sweep, request))
    if args.command == "solve":
        return print_report(args, partial(solve, request, args.entropy, args.top_prob))
    if args.command == "compare":
        return print_report(args, partial(compare, request, args.engines))
    if not args.export_settings:
        usual = None if args.all or args.format in ("json", "csv") else TABLE_ROWS
        return print_report(
            args, partial(show, request, usual if args.top is None else args.top, args.target)
        )
    experiment, notes, _ = request.open()
    text, unexpressed = write_settings(experiment.settings, args.export_settings)
    write_out(text.rstrip("\n") + "\n")
    tell([*notes, *unexpressed])
    return 0
