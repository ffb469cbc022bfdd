"""Save a model's next-token logits, with its vocabulary, in a file that a plain install opens."""

import os
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from logitlab.cli.model_flags import add_model, needed_model
from logitlab.cli.output import add_force, check_output, tell, terminal_progress
from logitlab.cli.source_flags import add_text, given_text
from logitlab.display.numbers import counted, percent
from logitlab.errors import LogitlabError
from logitlab.models.base import stream_text
from logitlab.models.connect import open_model
from logitlab.storage import limits
from logitlab.storage.capture import capture_blocks, capture_bytes
from logitlab.storage.files import write_atomic
from logitlab.text.source import Position, Source


def add_arguments(parser: ArgumentParser) -> None:
    add_model(parser)
    parser.add_argument(
        "--prompt",
        action="append",
        metavar="TEXT",
        help="one position a prompt (repeatable); with a text, what comes before it",
    )
    add_text(parser)
    parser.add_argument("--encoding", help="the text file's encoding, such as cp1252")
    parser.add_argument("-o", "--output", required=True, metavar="FILE", help="the .npz file to write")
    add_force(parser)


def run(args: Namespace) -> int:
    spec = needed_model(args, "capture")
    (text, notes), prompts = given_text(args), args.prompt or []
    if text is None and not prompts:
        raise LogitlabError("there is nothing to capture", hint="Give --prompt, --text or --text-file")
    if text is not None and len(prompts) > 1:
        raise LogitlabError("a text can follow only one --prompt")
    path = Path(os.path.expanduser(args.output))
    check_output(path, args.force)
    listed: list[tuple[int, float | None]] = []  # each position's number of tokens, and the mass they hold

    def noted(positions: Iterable[Position]) -> Iterator[Position]:
        for position in positions:
            listed.append((len(position.tokens), position.covered))
            yield position
        check_output(path, args.force)  # minutes may have passed, in which another run may have written it

    with terminal_progress() as progress, closing(open_model(spec, progress)) as model:
        if text is None:
            each = (
                replace(model.next_position(prompt, (), progress), starts_text=True) for prompt in prompts
            )
            write_atomic(path, capture_bytes(Source(model.name, tuple(noted(each)))))
        else:
            positions = noted(stream_text(model, "".join(prompts), text, progress))
            write_atomic(path, capture_blocks(model.name, positions, path.parent))
    tell([*notes, *_told(listed, path)])
    return 0


def _told(listed: list[tuple[int, float | None]], path: Path) -> Iterator[str]:
    width = max(tokens for tokens, _ in listed)
    yield f"Saved {counted(len(listed), 'position')} of {counted(width, 'token')} in {path}"
    if 4 * width * len(listed) > limits.MAX_BYTES:
        yield "`logitlab diff` reads it; it is too large for the app and the other commands"
    if slices := [covered for _, covered in listed if covered != 1]:
        mass = (
            "an unknown share"
            if None in slices
            else f"at least {percent(min(filter(None, slices), default=0))}"
        )
        yield f"The server lists only its top tokens, which hold {mass} of the probability"
