"""A terminal lab for how a language model picks its next token. With no command, it opens the app."""

import os
import stat
from argparse import ArgumentParser, Namespace
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from logitlab.cli import flags
from logitlab.cli.output import write_out
from logitlab.commands.request import Request, RequestedSettings
from logitlab.errors import LogitlabError
from logitlab.experiment.state import Experiment
from logitlab.readers.options import Ambiguous, ReadOptions
from logitlab.sampling.catalog import SAMPLERS
from logitlab.tui.screen import VIEWS, Screen, opening_screen

if TYPE_CHECKING:
    from logitlab.tui.lab import Lab


def add_looks(parser: ArgumentParser) -> None:
    parser.add_argument("--theme", help="dark, light, high-contrast, colorblind, ansi, or your own")
    parser.add_argument("--ascii", action="store_true", help="draw with 7-bit characters only")
    parser.add_argument(
        "--present", action="store_true", help="show only the question, slider, chart and strip, large"
    )


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--version", action="store_true", help="print the version")
    flags.add_experiment(parser)
    parser.add_argument("text", nargs="?", metavar="PROMPT", help="after FILE.gguf, the same as --prompt")
    flags.add_counts(parser)
    flags.add_model(parser)
    flags.add_prompt(parser)
    parser.add_argument("--view", choices=VIEWS, help="the view to open on")
    parser.add_argument("--target", metavar="TOKEN", help="the token to select: its text, or #INDEX")
    parser.add_argument("--zoom", action="store_true", help="open with the view zoomed")
    parser.add_argument("--log-scale", action="store_true", help="open with bars on a log scale")
    flags.add_sweep(parser)
    add_looks(parser)


def run(args: Namespace) -> int:
    if args.version:
        from importlib.metadata import version

        write_out(f"logitlab {version('logitlab')}\n")
        return 0
    _name_the_model(args)
    spec, prompt = flags.model(args), flags.prompt(args)
    if prompt is not None and not spec:
        raise LogitlabError("a prompt needs a model", hint=flags.NAME_A_MODEL)
    # Textual has to stay out of the headless commands, which import this module's flags.
    from logitlab.tui.actions import models, opening
    from logitlab.tui.launch import check_terminal, launch, load_config, make_app

    if args.source is None and args.messages is None and _is_piped():
        args.source = "-"
    if args.source in (None, "-"):
        check_terminal()  # before waiting on a pipe; a named file's own fault is the better message
    config = load_config(args.theme, args.ascii)
    request, waiting, doubt = flags.request(args), None, None
    if spec and args.source is None:
        request, waiting = _apart_from_tokens(request)
    try:
        experiment, notes, content = request.open(defaults=config.defaults, replay=True)
    except Ambiguous as error:
        if not os.path.isfile(args.source):  # A pipe cannot be read again.
            raise
        doubt, (request, waiting) = error, _apart_from_tokens(request)
        experiment, notes, content = request.open(defaults=config.defaults)

    def name_tokens(lab: "Lab") -> None:
        named, notes = waiting.apply(lab.experiment) if waiting else (lab.experiment, ())
        screen = replace(lab.screen, view=args.view or lab.screen.view)
        lab.store.look(named, _with_target(screen, named, args.target if waiting else None))
        lab.store.focus_on_view()
        lab.tell(notes)

    def read_as(lab: "Lab", options: ReadOptions) -> None:
        opening.open_path(lab, args.source, options, partial(name_tokens, lab))

    def begin(lab: "Lab") -> None:
        lab.store.presenting = args.present
        if content and os.path.isfile(args.source):
            opening.note_opened(lab, content, opening_screen(content, experiment), args.source)
        if doubt:
            opening.ask_which_reading(lab, doubt, partial(read_as, lab))
        elif spec:
            models.load_model(lab, spec, prompt, partial(name_tokens, lab))

    screen = opening_screen(content or experiment.source, experiment)
    screen = replace(screen, view=args.view or screen.view)
    screen = replace(screen, zoom=args.zoom or screen.zoom, log_scale=args.log_scale or screen.log_scale)
    screen = _with_target(screen, experiment, None if waiting else args.target)
    return launch(make_app(experiment, config, screen, notes, begin), owns_process=True)


def _name_the_model(args: Namespace) -> None:
    """`logitlab FILE.gguf TEXT` is short for `--model FILE.gguf --prompt TEXT`."""
    is_model = (args.source or "").lower().endswith(".gguf")
    if is_model and (args.model or args.url):
        raise LogitlabError(
            "this file is a model, and so is --model or --url", where=args.source, hint="Give one"
        )
    if args.text is not None and (not is_model or args.prompt is not None):
        raise LogitlabError(f"unrecognized arguments: {args.text}", hint="See `logitlab --help`")
    if is_model:
        args.model, args.source, args.prompt = args.source, None, args.text or args.prompt


def _apart_from_tokens(request: Request) -> tuple[Request, Request]:
    """What can apply to the usual example now, and what names tokens and so has to wait for the real ones."""
    samplers = request.settings.samplers
    naming = {name: value for name, value in samplers.items() if SAMPLERS[name].names_tokens}
    others = {name: value for name, value in samplers.items() if name not in naming}
    now = Request(None, request.settings._replace(samplers=others), draws=request.draws, rng=request.rng)
    return now, request._replace(settings=RequestedSettings(samplers=naming))


def _with_target(screen: Screen, experiment: Experiment, target: str | None) -> Screen:
    return screen if target is None else replace(screen, selected=experiment.table.index_named(target))


def _is_piped() -> bool:
    try:
        return stat.S_IFMT(os.fstat(0).st_mode) in (stat.S_IFIFO, stat.S_IFREG)
    except OSError:
        return False
