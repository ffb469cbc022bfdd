"""The chain rule over a saved reply, or over a text under a model."""

from argparse import ArgumentParser, Namespace
from contextlib import closing

from logitlab.cli.model_flags import NAME_A_MODEL, add_model, model_spec
from logitlab.cli.output import add_format, emit, terminal_progress
from logitlab.cli.settings_flags import add_settings, asked_by
from logitlab.cli.source_flags import add_source, add_text, given_text, read_options
from logitlab.errors import LogitlabError
from logitlab.experiment.opening import open_experiment
from logitlab.experiment.state import Experiment
from logitlab.models.connect import open_model
from logitlab.reports.score import USAGE, score_and_report, text_under


def add_arguments(parser: ArgumentParser) -> None:
    add_source(parser)
    add_model(parser)
    add_text(parser)
    parser.add_argument("--prompt", help="what comes before the text; it is not scored")
    add_settings(parser)
    add_format(parser)


def run(args: Namespace) -> int:
    experiment = _opened(args)
    with terminal_progress() as progress:
        report = score_and_report(experiment, asked_by(args), progress)
    emit(report, args)
    return 0


def _opened(args: Namespace) -> Experiment:
    spec, (text, notes) = model_spec(args), given_text(args)
    if args.source is not None:
        if spec or text is not None or args.prompt is not None:
            raise LogitlabError("a SOURCE goes without a model, --text and --prompt", hint=USAGE)
        return open_experiment(args.source, read_options(args, allow_sampled_only=True))
    if text is None:
        raise LogitlabError("there is no text to score", hint=USAGE)
    if spec is None:
        raise LogitlabError("--text needs a model", hint=NAME_A_MODEL)
    with terminal_progress() as progress, closing(open_model(spec, progress)) as model:
        return text_under(model, args.prompt or "", text, progress, notes)
