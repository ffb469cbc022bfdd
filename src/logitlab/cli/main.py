"""Choose a command, run it, and turn errors into a message and an exit code."""

import ctypes
import gc
import os
import sys
from collections.abc import Sequence
from contextlib import suppress

from logitlab.cli.output import say
from logitlab.cli.parser import COMMANDS, Parser
from logitlab.errors import LogitlabError

BAD_INPUT = 2
INTERRUPTED = 130
M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3  # from malloc.h


def _reuse_freed_memory() -> None:
    """glibc returns a freed row of logits to the system, and getting it back costs as much as the work."""
    if sys.platform == "linux":
        with suppress(AttributeError):
            libc = ctypes.CDLL(None)
            libc.mallopt(M_MMAP_THRESHOLD, 8 * 2**20)
            libc.mallopt(M_TRIM_THRESHOLD, 24 * 2**20)


def _run(argv: Sequence[str]) -> int:
    # Imports and the app's paints make thousands of objects and no garbage, and looking for it costs time.
    gc.set_threshold(50_000)
    if "_ARGCOMPLETE" in os.environ or list(argv) == ["--completion"]:
        from logitlab.cli.completion import complete

        return complete()
    name = argv[0] if argv and argv[0] in COMMANDS else ""
    if name in ("", "tour"):
        gc.disable()  # until `launch` has the app built
    else:
        _reuse_freed_memory()  # not for the app, which stays open for hours
    try:
        parser = Parser(name, "--help-all" in argv)
        return int(parser.command.run(parser.parse_args(argv[1:] if name else argv)))
    finally:
        gc.enable()


def main(argv: Sequence[str] | None = None) -> int:
    try:
        if sys.stdout is None:
            raise LogitlabError(
                "it is closed", where="stdout", hint="To drop the output, send it to /dev/null"
            )
        return _run(sys.argv[1:] if argv is None else argv)
    except LogitlabError as error:
        say(f"logitlab: {error}")
        return BAD_INPUT
    except KeyboardInterrupt:
        return INTERRUPTED
