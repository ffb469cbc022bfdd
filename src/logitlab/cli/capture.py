"""Save a model's next-token logits, with its vocabulary, in a file that a plain install opens."""

import os
from argparse import ArgumentParser, Namespace
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from logitlab.cli.model_flags import NAME_A_MODEL, add_model, model_spec
from logitlab.cli.output import add_force, check_output, tell, terminal_progress
from logitlab.display.numbers import counted, percent
from logitlab.errors import LogitlabError
from logitlab.models.connect import open_model
from logitlab.storage.capture import capture_bytes
from logitlab.storage.files import write_atomic
from logitlab.text.source import Source


def add_arguments(parser: ArgumentParser) -> None:
    add_model(parser)
    parser.add_argument(
        "--prompt", action="append", required=True, metavar="TEXT", help="one position a prompt (repeatable)"
    )
    parser.add_argument("-o", "--output", required=True, metavar="FILE", help="the .npz file to write")
    add_force(parser)


def run(args: Namespace) -> int:
    if (spec := model_spec(args)) is None:
        raise LogitlabError("capture needs a model", hint=NAME_A_MODEL)
    path = Path(os.path.expanduser(args.output))
    check_output(path, args.force)
    with terminal_progress() as progress, closing(open_model(spec, progress)) as model:
        positions = tuple(
            replace(model.next_position(prompt, (), progress), starts_text=True) for prompt in args.prompt
        )
    check_output(path, args.force)  # a download can take minutes, in which another run may have written it
    write_atomic(path, capture_bytes(Source(model.name, positions)))
    tokens = counted(max(len(position.tokens) for position in positions), "token")
    tell([f"Saved {counted(len(positions), 'position')} of {tokens} in {path}"])
    if slices := [position.covered for position in positions if position.is_slice]:
        mass = (
            "an unknown share"
            if None in slices
            else f"at least {percent(min(filter(None, slices), default=0))}"
        )
        tell([f"The server lists only its top tokens, which hold {mass} of the probability"])
    return 0
