"""The flags that name a source or a text, and say how to read it."""

from argparse import ArgumentParser, Namespace
from typing import get_args

from logitlab.errors import LogitlabError
from logitlab.examples import EXAMPLES
from logitlab.experiment.opening import DEFAULT_SOURCE
from logitlab.readers.options import ReadOptions
from logitlab.text.source import Values


def add_source(parser: ArgumentParser) -> None:
    parser.add_argument(
        "source", nargs="?", metavar="SOURCE", help=f"a file, - for stdin, or one of: {', '.join(EXAMPLES)}"
    )
    add_reading(parser)


def add_reading(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("reading a file")
    group.add_argument("--values", choices=get_args(Values), help="what its numbers are")
    group.add_argument(
        "--vocab", metavar="FILE", help="token names: a JSON list, vocab.json or tokenizer.json"
    )
    group.add_argument("--choice", type=int, default=0, metavar="N", help="which choice of a reply, from 0")
    group.add_argument("--encoding", help="its text encoding, such as cp1252")
    group.add_argument(
        "--recorded-temperature",
        type=float,
        metavar="T",
        help="undo a temperature that its values already hold",
    )


def read_options(args: Namespace, allow_sampled_only: bool = False) -> ReadOptions:
    return ReadOptions(
        args.values, args.vocab, args.encoding, args.recorded_temperature, allow_sampled_only, args.choice
    )


def source_name(args: Namespace) -> str:
    return DEFAULT_SOURCE if args.source is None else str(args.source)


def add_text(parser: ArgumentParser) -> None:
    group = parser.add_mutually_exclusive_group()
    group.add_argument("--text", help="a text: each of its tokens is a position")
    group.add_argument("--text-file", metavar="FILE", help="the same, from a file or - for stdin")


def given_text(args: Namespace) -> tuple[str | None, tuple[str, ...]]:
    """None if neither flag is given. Notes come with it."""
    text, notes = args.text, tuple[str, ...]()
    if args.text_file is not None:
        from logitlab.storage.decoding import decode
        from logitlab.storage.files import read_bytes

        text, notes = decode(read_bytes(args.text_file), args.text_file, args.encoding)
        text = text.replace("\r\n", "\n")
    if text == "":
        raise LogitlabError("the text is empty", where=args.text_file or "--text")
    return text, notes
