"""Two models over one text: their KL, and how often they would draw the same token.

logitlab diff base.npz tuned.npz -t 0.8
logitlab diff --model gpt2 --against distilgpt2 --text-file essay.txt
"""

from argparse import ArgumentParser, Namespace
from contextlib import ExitStack, closing

from logitlab.cli.model_flags import add_model, model_spec
from logitlab.cli.output import add_format, emit, terminal_progress
from logitlab.cli.settings_flags import add_settings, asked_by
from logitlab.cli.source_flags import add_reading, add_text, given_text, read_options
from logitlab.errors import LogitlabError
from logitlab.models.connect import ModelSpec, open_model
from logitlab.reports.diff import WORST, diff_streams, model_stream, source_stream

_USAGE = "Give two sources, or --model NAME --against NAME_OR_URL --text TEXT"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("sources", nargs="*", metavar="SOURCE", help="two files; the first is the reference")
    add_reading(parser)
    add_model(parser)
    parser.add_argument("--against", metavar="NAME_OR_URL", help="the second model, or its server")
    parser.add_argument("--against-model", metavar="NAME", help="its model; alone, another model on --url")
    add_text(parser)
    parser.add_argument("--prompt", default="", help="what comes before the text; it is not compared")
    parser.add_argument(
        "--top", type=int, default=WORST, metavar="N", help=f"worst positions (default: {WORST})"
    )
    add_settings(parser)
    add_format(parser)


def run(args: Namespace) -> int:
    specs, (text, text_notes) = _specs(args), given_text(args)
    if args.sources and (specs or text or args.prompt):
        raise LogitlabError("sources go without models, --text and --prompt", hint=_USAGE)
    if len(args.sources) != 2 and not (len(specs) == 2 and text):
        raise LogitlabError("diff needs two sources, or two models and a text", hint=_USAGE)
    with terminal_progress() as progress, ExitStack() as stack:
        streams = [
            stack.enter_context(source_stream(name, read_options(args), progress)) for name in args.sources
        ]
        for spec in specs:
            model = stack.enter_context(closing(open_model(spec, progress)))
            streams.append(model_stream(model, args.prompt, text or "", progress))
        report = diff_streams(streams[0], streams[1], asked_by(args), args.top, progress, text_notes)
    emit(report, args)
    return 0


def _specs(args: Namespace) -> list[ModelSpec]:
    against = args.against or (args.against_model and args.url)
    is_server = bool(against) and "://" in against
    specs = [spec] if (spec := model_spec(args, has_other_server=is_server)) else []
    if is_server:
        second = ModelSpec(args.against_model, against, args.chat, args.extra_body, args.proxy)
        return [*specs, second.beside(args.url)]
    if args.against_model is not None:
        raise LogitlabError("--against-model is for a server", hint="Give its address with --against")
    return [*specs, ModelSpec(against, None, args.chat)] if against else specs
