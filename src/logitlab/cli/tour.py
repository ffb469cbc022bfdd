"""Play a guided lesson on the live app: the bundled one, or a TOML file of your own."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from logitlab.cli.app import add_looks, collect_garbage_seldom
from logitlab.tui.config import load_config
from logitlab.tui.launch import launch, make_app
from logitlab.tui.tour.captions import PLACEHOLDERS
from logitlab.tui.tour.scenes import BUNDLED_TOUR, load_tour


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "file", nargs="?", type=Path, default=BUNDLED_TOUR, metavar="FILE", help="a tour of your own"
    )
    add_looks(parser)


def run(args: Namespace) -> int:
    collect_garbage_seldom()
    scenes = load_tour(args.file, PLACEHOLDERS)
    app = make_app(
        scenes[0].experiment, load_config(args.theme, args.ascii), scenes=scenes, screen=scenes[0].screen
    )
    app.lab.store.presenting = args.present
    return launch(app, owns_process=True)
