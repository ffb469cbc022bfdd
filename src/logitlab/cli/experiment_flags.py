"""From SOURCE and SETTINGS to an experiment. The app and the commands all start here."""

from argparse import ArgumentParser, Namespace

from logitlab.cli.settings_flags import add_draws, add_settings, asked_by
from logitlab.cli.source_flags import add_source, read_options, source_name
from logitlab.core.draws import RNGS
from logitlab.errors import LogitlabError
from logitlab.examples import load_example
from logitlab.experiment import edits
from logitlab.experiment.opening import DEFAULT_SOURCE, Content, open_counts, opened, origin_of, read_named
from logitlab.experiment.state import Experiment
from logitlab.readers.options import ReadOptions
from logitlab.readers.settings.file import SettingsNotLogits


def add_experiment(parser: ArgumentParser) -> None:
    add_source(parser)
    parser.add_argument("--position", type=int, metavar="I", help="of a source with many, from 0")
    add_settings(parser)
    parser.add_argument("--history", metavar="TOKENS", help="what the penalties have seen: the,the,#7")
    add_draws(parser)
    parser.add_argument("--rng", choices=RNGS, help="python draws as random.choices does")


def add_counts(parser: ArgumentParser) -> None:
    parser.add_argument("--counts", metavar="FILE", help="counts measured elsewhere, as the measured side")


def add_sweep(parser: ArgumentParser) -> None:
    group = parser.add_mutually_exclusive_group()
    group.add_argument("--temps", metavar="LIST", help="temperatures to sweep (default: 0.1,0.5,0.7,1,2)")
    group.add_argument("--over", metavar="NAME=LIST", help="another sampler to sweep: top_p=0.5,0.9")


def content_from(args: Namespace, replay: bool = False) -> Content:
    """A SOURCE that holds settings becomes --settings, and leaves the usual example as the source."""
    try:
        return read_named(source_name(args), read_options(args), replay=replay)
    except SettingsNotLogits as found:
        if args.settings:
            raise LogitlabError(
                "it holds settings, and so does --settings", where=found.where, hint="Give one"
            ) from None
        args.source, args.settings = None, found.file
        return load_example(DEFAULT_SOURCE)


def experiment_from(
    args: Namespace, defaults: Experiment | None = None, content: Content | None = None
) -> tuple[Experiment, tuple[str, ...]]:
    """Flags win over a saved experiment, and over `defaults` for any other source. Notes come with it."""
    content = content or content_from(args)
    options = ReadOptions() if args.source is None else read_options(args)
    origin = origin_of(source_name(args), options)
    experiment, notes = asked_by(args).applied_to(
        opened(content, defaults, origin), args.position, history_from(args), args.draws, args.rng
    )
    if swept := getattr(args, "over", None) or getattr(args, "temps", None):
        experiment = edits.set_sweep(experiment, swept)
    experiment, read = with_given_counts(experiment, args)
    return experiment, (*notes, *read)


def history_from(args: Namespace) -> list[str] | None:
    return None if args.history is None else [name for name in args.history.split(",") if name]


def with_given_counts(experiment: Experiment, args: Namespace) -> tuple[Experiment, tuple[str, ...]]:
    path = getattr(args, "counts", None)
    return open_counts(experiment, path, args.encoding) if path else (experiment, ())
