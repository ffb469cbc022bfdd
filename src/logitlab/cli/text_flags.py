"""The flags that give a text to run a model over."""

from argparse import ArgumentParser, Namespace

from logitlab.errors import LogitlabError


def add_text(parser: ArgumentParser) -> None:
    group = parser.add_mutually_exclusive_group()
    group.add_argument("--text", help="a text: each of its tokens is a position")
    group.add_argument("--text-file", metavar="FILE", help="the same, from a file or - for stdin")


def text_from(args: Namespace) -> tuple[str | None, tuple[str, ...]]:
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
