"""What a subcommand is. `main.COMMANDS` lists the modules that define one."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable
from typing import Protocol, TypeVar

from logitlab.errors import LogitlabError

T = TypeVar("T")


class Subcommand(Protocol):
    """A module with these two functions. Its docstring heads its help."""

    def add_arguments(self, parser: ArgumentParser) -> None: ...

    def run(self, args: Namespace) -> int:
        """Returns the exit code. A `LogitlabError` becomes a message on stderr and exit 2."""
        ...


def flag_type(check: Callable[[str], T]) -> Callable[[str], T]:
    """A check as an argparse type. Without this, argparse would swap the check's message for its own."""

    def convert(text: str) -> T:
        try:
            return check(text)
        except LogitlabError as error:
            raise ArgumentTypeError(str(error)) from None

    return convert
