"""The chain rule over a saved reply, or over a text under a model."""

from argparse import ArgumentParser, Namespace
from contextlib import closing
from dataclasses import replace

from logitlab.cli.model_flags import NAME_A_MODEL, add_model, model_spec
from logitlab.cli.output import add_format, emit, terminal_progress
from logitlab.cli.settings_flags import add_settings, settings_from
from logitlab.cli.source_flags import add_source, read_options
from logitlab.errors import LogitlabError
from logitlab.experiment.opening import open_named
from logitlab.experiment.state import Experiment
from logitlab.experiment.text_score import score_text
from logitlab.models.connect import open_model
from logitlab.reports.score import score_report
from logitlab.text.source import Source

_USAGE = "Give a saved reply, or a model and a text: logitlab score --model toy --text 'the cat sat'"


def add_arguments(parser: ArgumentParser) -> None:
    add_source(parser)
    add_model(parser)
    parser.add_argument("--text", help="the text to score under the model")
    parser.add_argument("--prompt", help="what comes before the text; it is not scored")
    add_settings(parser)
    add_format(parser)


def run(args: Namespace) -> int:
    opened = _opened(args)
    experiment = opened if isinstance(opened, Experiment) else Experiment(opened)
    source = experiment.source
    settings, notes = settings_from(args, source.positions[0].tokens, experiment.settings)
    with terminal_progress() as progress:
        scored = score_text(replace(experiment, settings=settings), progress)
    if not scored.tokens:
        raise LogitlabError("no token was chosen in it, so there is no text", where=source.name, hint=_USAGE)
    emit(score_report(scored, (*source.notes, *notes)), args)
    return 0


def _opened(args: Namespace) -> Source | Experiment:
    spec = model_spec(args)
    if args.source is not None:
        if spec or args.text is not None or args.prompt is not None:
            raise LogitlabError("a SOURCE goes without a model, --text and --prompt", hint=_USAGE)
        return open_named(args.source, read_options(args, allow_sampled_only=True))
    if not args.text:
        raise LogitlabError("there is no text to score", hint=_USAGE)
    if spec is None:
        raise LogitlabError("--text needs a model", hint=NAME_A_MODEL)
    with terminal_progress() as progress, closing(open_model(spec, progress)) as model:
        positions = model.read_text(args.prompt or "", args.text, progress)
    given = not args.prompt and positions[0].prompt
    notes = (f"The first token, {given!r}, has nothing before it and is not scored",) if given else ()
    return Source(model.name, positions, notes=notes)
