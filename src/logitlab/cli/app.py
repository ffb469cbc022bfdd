"""A terminal lab for how a language model picks its next token. With no command, it opens the app."""

import gc
import os
import stat
from argparse import ArgumentParser, Namespace
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from logitlab.cli.experiment_flags import (
    add_counts,
    add_experiment,
    add_sweep,
    content_from,
    experiment_from,
    history_from,
    with_given_counts,
)
from logitlab.cli.model_flags import NAME_A_MODEL, add_model, model_spec
from logitlab.cli.output import write_out
from logitlab.errors import LogitlabError
from logitlab.experiment import edits
from logitlab.experiment.state import Saved
from logitlab.tui.screen import opening_screen
from logitlab.tui.views import VIEWS

if TYPE_CHECKING:
    from logitlab.tui.lab import Lab

TOKEN_FLAGS = ("logit_bias", "history", "target", "counts")


def add_looks(parser: ArgumentParser) -> None:
    parser.add_argument("--theme", help="dark, light, high-contrast, colorblind, ansi, or your own")
    parser.add_argument("--ascii", action="store_true", help="draw with 7-bit characters only")
    parser.add_argument(
        "--present", action="store_true", help="show only the question, slider, chart and strip, large"
    )


def collect_garbage_seldom() -> None:
    """Importing Textual makes many objects that stay, and a paint thousands that are freed at once."""
    gc.set_threshold(50_000)


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--version", action="store_true", help="print the version")
    add_experiment(parser)
    add_counts(parser)
    add_model(parser)
    parser.add_argument("--prompt", help="the text that the model continues")
    parser.add_argument("--view", choices=VIEWS, help="the view to open on")
    parser.add_argument("--target", metavar="TOKEN", help="the token to select: its text, or #INDEX")
    parser.add_argument("--zoom", action="store_true", help="open with the view zoomed")
    parser.add_argument("--log-scale", action="store_true", help="open with bars on a log scale")
    add_sweep(parser)
    add_looks(parser)


def run(args: Namespace) -> int:
    if args.version:
        from importlib.metadata import version

        write_out(f"logitlab {version('logitlab')}\n")
        return 0
    spec = model_spec(args)
    if args.prompt is not None and not spec:
        raise LogitlabError("--prompt needs a model", hint=NAME_A_MODEL)
    collect_garbage_seldom()
    # Textual has to stay out of the headless commands, which import this module's flags.
    from logitlab.tui.config import load_config
    from logitlab.tui.launch import check_terminal, launch, make_app

    if args.source is None and _is_piped():
        args.source = "-"
    if args.source in (None, "-"):
        check_terminal()  # before waiting on a pipe; a named file's own fault is the better message
    config = load_config(args.theme, args.ascii)
    # A model's tokens are not known until it has loaded, so the flags that name tokens wait for it.
    waiting = Namespace(**vars(args))
    for flag in TOKEN_FLAGS:
        setattr(args if spec and args.source is None else waiting, flag, None)
    content = content_from(args, replay=True)
    experiment, notes = experiment_from(args, config.defaults, content)
    screen = opening_screen(content, experiment)
    if args.target is not None:
        screen = replace(screen, selected=experiment.table.index_named(args.target))
    screen = replace(
        screen,
        view=args.view or ("text" if spec else screen.view),
        zoom=args.zoom or screen.zoom,
        log_scale=args.log_scale or screen.log_scale,
    )
    app = make_app(
        experiment,
        config,
        notes,
        spec,
        args.prompt,
        screen=screen,
        once_loaded=partial(_name_tokens, waiting),
    )
    if isinstance(content, Saved) and os.path.isfile(args.source):
        app.lab.store.keeping.saved(
            content.experiment, opening_screen(content, content.experiment), args.source
        )
    app.lab.store.presenting = args.present
    return launch(app, owns_process=True)


def _name_tokens(args: Namespace, lab: "Lab") -> None:
    if all(getattr(args, flag) is None for flag in TOKEN_FLAGS):
        return
    experiment, notes = with_given_counts(lab.experiment, args)
    if args.history is not None:
        experiment = edits.set_history(experiment, history_from(args))
    if args.logit_bias:
        bias = edits.bias_step(experiment.table.tokens, args.logit_bias)
        experiment = edits.set_settings(experiment, experiment.settings.with_step(bias))
    selected = None if args.target is None else experiment.table.index_named(args.target)
    lab.store.look(experiment, replace(lab.screen, selected=selected))
    lab.tell(notes)


def _is_piped() -> bool:
    try:
        return stat.S_IFMT(os.fstat(0).st_mode) in (stat.S_IFIFO, stat.S_IFREG)
    except OSError:
        return False
