"""Choose a subcommand, run it, and turn errors into a message and an exit code."""

import argparse
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn, cast

from logitlab.cli.command import Command
from logitlab.display.text import printable
from logitlab.errors import LogitlabError

# Only the module that is asked for is imported.
COMMANDS = {
    "show": "theory against measured",
    "sweep": "one row a temperature, or a value of any sampler",
    "solve": "the temperature that gives an entropy or a top probability",
    "compare": "the same settings in several engines",
    "score": "the chain rule over a text",
    "capture": "save a model's logits for a prompt",
    "audit": "does a server sample as it was asked to?",
    "answers": "the likeliest whole answers, against sampled ones",
    "study": "prompts x settings x several answers each",
    "port": "the settings that give the same distribution in another engine",
    "replay": "does one answer follow from its seed and settings?",
    "diff": "two models over one text",
    "tour": "a guided lesson in the app",
}
BAD_INPUT = 2
INTERRUPTED = 130


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise LogitlabError(message, hint=f"See `{self.prog} --help`")


def _parse(argv: Sequence[str]) -> tuple[Command, argparse.Namespace]:
    name = argv[0] if argv and argv[0] in COMMANDS else ""
    module = import_module(f"logitlab.cli.{name or 'app'}")
    listing = "".join(f"\n  {command:<9}{summary}" for command, summary in COMMANDS.items())
    parser = _Parser(
        prog=f"logitlab {name}".strip(),
        description=module.__doc__,
        epilog=None if name else f"commands (logitlab COMMAND --help):{listing}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,  # or every new flag could break a script that shortens an old one
    )
    command = cast(Command, module)
    command.add_arguments(parser)
    return command, parser.parse_args(argv[1:] if name else argv)


def main(argv: Sequence[str] | None = None) -> int:
    try:
        command, args = _parse(sys.argv[1:] if argv is None else argv)
        code = command.run(args)
        sys.stdout.flush()
    except LogitlabError as error:
        print(f"logitlab: {printable(str(error))}", file=sys.stderr)
        return BAD_INPUT
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:
        # The reader has all it wants, as with `| head`. Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    return code
