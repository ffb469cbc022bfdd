"""Data goes to stdout; notes and progress go to stderr."""

import io
import os
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from logitlab.core.progress import Progress, silent
from logitlab.display.terminal import is_utf8
from logitlab.display.text import printable
from logitlab.errors import LogitlabError
from logitlab.reports.export import FORMATS, render
from logitlab.reports.report import Report


def add_format(parser: ArgumentParser) -> None:
    parser.add_argument("--format", choices=FORMATS, default="table", help="default: table")
    parser.add_argument("--ascii", action="store_true", help="print the table in 7-bit characters")


def add_force(parser: ArgumentParser) -> None:
    parser.add_argument("--force", action="store_true", help="replace the file if it exists")


def check_output(path: Path, force: bool) -> None:
    if str(path) == "-" or os.path.isdir(path) or not os.path.isdir(path.parent):
        raise LogitlabError("this is not a file in an existing folder", where=str(path), hint="Check -o")
    if os.path.isfile(path) and not force:
        raise LogitlabError("this file exists", where=str(path), hint="Choose another name, or add --force")


def tell(notes: Iterable[str]) -> None:
    for note in notes:
        print(f"note: {printable(note)}", file=sys.stderr)


def emit(report: Report, args: Namespace) -> None:
    if args.format != "table" and isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # data is UTF-8 whatever the locale
    sys.stdout.write(render(report, args.format, args.ascii or not is_utf8()))
    sys.stdout.flush()
    tell(report.notes)


@contextmanager
def terminal_progress() -> Iterator[Progress]:
    """A progress bar on stderr, if a person is watching it."""
    if not sys.stderr.isatty():
        yield silent
        return
    from rich import console, progress

    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
    )
    with progress.Progress(
        *columns, console=console.Console(stderr=True), transient=True, redirect_stdout=False
    ) as bar:
        task = bar.add_task("", total=None, visible=False)

        def report(doing: str, fraction: float | None = None, /) -> None:
            bar.tasks[0].total = None if fraction is None else 1
            bar.update(task, description=printable(doing), completed=fraction or 0, visible=True)

        yield report
