"""Play a guided lesson on the live app: the bundled one, or a TOML file of your own."""

from argparse import ArgumentParser, Namespace
from functools import partial
from pathlib import Path

from logitlab.cli.app import add_looks
from logitlab.tui.actions.touring import play
from logitlab.tui.launch import launch, load_config, make_app
from logitlab.tui.registry import load_scenes


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", nargs="?", type=Path, metavar="FILE", help="a tour of your own")
    add_looks(parser)


def run(args: Namespace) -> int:
    scenes = load_scenes(args.file)
    config = load_config(args.theme, args.ascii)
    app = make_app(scenes[0].experiment, config, scenes[0].screen, begin=partial(play, scenes=scenes))
    app.lab.store.presenting = args.present
    return launch(app, owns_process=True)
