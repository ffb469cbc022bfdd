"""Is a llama-server answer the one that its seed and settings draw, token for token?

FILE is a reply that holds its settings, a JSON object with "request" and "reply", or a reply for which you
give the settings and --seed. Exits 0 if it is consistent, 1 if inconsistent, 3 if inconclusive and 2 on an
error.
"""

from argparse import ArgumentParser, Namespace

from logitlab.audit.replay.reply import open_claim
from logitlab.cli.output import EXIT_CODES, add_format, emit, terminal_progress
from logitlab.cli.settings_flags import add_seed, add_settings, asked_by
from logitlab.readers.options import ReadOptions
from logitlab.reports.replay import replay_and_report


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="a reply with logprobs, or - for stdin")
    add_seed(parser.add_argument, "the request's seed; default: the file's")
    parser.add_argument("--choice", type=int, default=0, metavar="N", help="which choice of a reply, from 0")
    parser.add_argument("--encoding", help="the file's text encoding, such as cp1252")
    add_format(parser)
    add_settings(parser)


def run(args: Namespace) -> int:
    with terminal_progress() as progress:
        claim = open_claim(args.file, ReadOptions(encoding=args.encoding, choice=args.choice), progress)
        report = replay_and_report(claim, asked_by(args), progress)
    emit(report, args)
    return EXIT_CODES[report.data["verdict"]]
