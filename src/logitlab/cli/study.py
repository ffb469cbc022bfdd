"""Several answers to each prompt under each setting: pass rate, variety, loops, and which is best."""

from argparse import ArgumentParser, Namespace
from contextlib import ExitStack, closing
from pathlib import Path

from logitlab.answering.study.plan import DEFAULT_ANSWERS, DEFAULT_MAX_TOKENS
from logitlab.answering.study.requested import DEFAULT_PARALLEL
from logitlab.cli.model_flags import add_model, needed_model
from logitlab.cli.output import add_format, emit, tell, terminal_progress
from logitlab.cli.settings_flags import add_seed, add_settings, asked_by
from logitlab.errors import LogitlabError
from logitlab.models.base import Model
from logitlab.models.connect import ModelSpec, open_model
from logitlab.readers.prompts import read_prompts
from logitlab.reports.asked import seed_of
from logitlab.reports.report import Report
from logitlab.reports.study import conduct_study, study_report, study_settings
from logitlab.storage.files import read_bytes
from logitlab.storage.study import read_study

_FOR_A_SAVED_STUDY = ("saved", "list", "format", "ascii")


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("saved", nargs="?", metavar="SAVED", help="report on a file that -o wrote, with no model")
    add_model(parser)
    add = parser.add_argument_group("study").add_argument
    add("--prompt", action="append", metavar="TEXT", help="a prompt (repeatable)")
    add("--prompts", metavar="FILE", help="one a line, or a table or JSON Lines with prompt and expect")
    add("--encoding", metavar="NAME", help="of that file, if it is misread")
    add("--expect", metavar="TEXT", help="an answer passes if it contains this, in any case")
    add("--regex", action="store_true", help="what is expected is a regular expression")
    add("--over", action="append", metavar="NAME=A,B", help="values to compare; several make a grid")
    add("--try", action="append", dest="tries", metavar="CHAIN", help="add a whole chain or a preset file")
    add("--answers", metavar="N", help=f"for each prompt and setting (default: {DEFAULT_ANSWERS})")
    add("--max-tokens", metavar="N", help=f"where an answer is cut off (default: {DEFAULT_MAX_TOKENS})")
    add_seed(add)
    add("--parallel", metavar="N", help=f"requests at a time to a server (default: {DEFAULT_PARALLEL})")
    add("-o", "--output", metavar="FILE", help="save each answer at once; the same command resumes")
    add("--extend", action="store_true", help="let a larger --answers add to the study in that file")
    add("--list", action="store_true", help="print every answer, whole, in place of the summary")
    add_settings(parser)
    add_format(parser)


def run(args: Namespace) -> int:
    try:
        report = _conducted(args) if args.saved is None else _saved(args)
    except KeyboardInterrupt:
        kept = f"The finished answers are in {args.output}, and the same command goes on from there"
        tell([f"Stopped. {kept if args.output else 'With -o FILE, a study keeps its answers and can go on'}"])
        raise
    emit(report, args)
    return 0


def _saved(args: Namespace) -> Report:
    others = (value for name, value in vars(args).items() if name not in _FOR_A_SAVED_STUDY)
    if any(value is not None and value is not False for value in others):  # 0 equals False, but was given
        raise LogitlabError(
            f"{args.saved!r} is taken as a saved study, which goes only with --list and --format",
            hint="Give a file of prompts as --prompts FILE, and a model as --model NAME",
        )
    return study_report(read_study(read_bytes(args.saved), args.saved), args.list)


def _conducted(args: Namespace) -> Report:
    spec = needed_model(args, "a study")
    if args.output == "":  # as from an unset shell variable
        raise LogitlabError("-o is empty", hint="Give a name such as study.jsonl")
    prompts: list[tuple[str, str | None]] = [(text, None) for text in args.prompt or ()]
    if args.prompts is not None:
        read, notes = read_prompts(args.prompts, args.encoding)
        prompts += read
        tell(notes)
    with terminal_progress() as progress, ExitStack() as stack:
        asked = asked_by(args)
        model: Model | ModelSpec = spec
        if asked.names_tokens and not spec.url:  # otherwise it is loaded only if an answer is missing
            model = stack.enter_context(closing(open_model(spec, progress)))
        given = study_settings(model, asked, progress)
        tell(given.notes)
        sizes = {name: getattr(args, name) for name in ("answers", "max_tokens", "parallel")}
        return conduct_study(
            model,
            prompts,
            given.settings,
            seed=seed_of(given),
            over=args.over or (),
            tries=args.tries or (),
            expect=args.expect,
            regex=args.regex,
            output=args.output and Path(args.output),
            extend=args.extend,
            listing=args.list,
            announce=lambda note: tell([note]),
            progress=progress,
            **{name: value for name, value in sizes.items() if value is not None},
        )
