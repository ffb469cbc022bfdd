"""Choose a subcommand, run it, and turn errors into a message and an exit code."""

import argparse
import sys
from collections.abc import Sequence
from importlib import import_module
from types import ModuleType
from typing import NoReturn

from logitlab.cli.index import COMMANDS, QUESTIONS
from logitlab.cli.output import say, write_out
from logitlab.errors import LogitlabError

BAD_INPUT = 2
INTERRUPTED = 130


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise LogitlabError(message, hint=f"See `{self.prog} --help`")

    def print_help(self, file: object = None) -> None:
        write_out(self.format_help())


def _listing() -> str:
    return "\n\n".join(
        "\n".join([question, *(f"  {name:<9}{summary}" for name, summary in commands.items())])
        for question, commands in QUESTIONS.items()
    )


def _parse(argv: Sequence[str]) -> tuple[ModuleType, argparse.Namespace]:
    name = argv[0] if argv and argv[0] in COMMANDS else ""
    module = import_module(f"logitlab.cli.{name or 'app'}")
    parser = _Parser(
        prog=f"logitlab {name}".strip(),
        usage=None
        if name
        else "%(prog)s [SOURCE] [SETTINGS]\n       %(prog)s COMMAND ...    (logitlab COMMAND --help)",
        description=module.__doc__ if name else f"{module.__doc__}\n\n{_listing()}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,  # or every new flag could break a script that shortens an old one
    )
    module.add_arguments(parser)
    return module, parser.parse_args(argv[1:] if name else argv)


def main(argv: Sequence[str] | None = None) -> int:
    try:
        if sys.stdout is None:
            raise LogitlabError(
                "it is closed", where="stdout", hint="To drop the output, send it to /dev/null"
            )
        command, args = _parse(sys.argv[1:] if argv is None else argv)
        return int(command.run(args))
    except LogitlabError as error:
        say(f"logitlab: {error}")
        return BAD_INPUT
    except KeyboardInterrupt:
        return INTERRUPTED
