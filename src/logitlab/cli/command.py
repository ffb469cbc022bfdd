"""What a subcommand is. `main.COMMANDS` lists the modules that define one."""

from argparse import ArgumentParser, Namespace
from typing import Protocol


class Command(Protocol):
    """A module with these two functions. The first line of its docstring is its help."""

    def add_arguments(self, parser: ArgumentParser) -> None: ...

    def run(self, args: Namespace) -> int:
        """Returns the exit code. A `LogitlabError` becomes a message on stderr and exit 2."""
        ...
