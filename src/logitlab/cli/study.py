"""Several answers to each prompt under each setting: pass rate, variety, loops, and which is best."""

from argparse import ArgumentParser, Namespace
from contextlib import ExitStack, closing
from pathlib import Path

from logitlab.answering.study.plan import DEFAULT_ANSWERS, DEFAULT_MAX_TOKENS
from logitlab.answering.study.requested import DEFAULT_PARALLEL
from logitlab.cli.command import flag_type
from logitlab.cli.model_flags import NAME_A_MODEL, add_model, model_spec
from logitlab.cli.output import add_format, emit, tell, terminal_progress
from logitlab.cli.settings_flags import add_settings, settings_from
from logitlab.core.draws import DEFAULT_SEED, check_seed
from logitlab.errors import LogitlabError
from logitlab.models.connect import open_model
from logitlab.readers.prompts import read_prompts
from logitlab.reports.report import Report
from logitlab.reports.study import conduct_study, study_report
from logitlab.sampling.catalog import SAMPLERS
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
    add("--seed", type=flag_type(check_seed), help=f"default: {DEFAULT_SEED}")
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
    if (spec := model_spec(args)) is None:
        raise LogitlabError("a study needs a model", hint=NAME_A_MODEL)
    if args.output == "":  # as from an unset shell variable
        raise LogitlabError("-o is empty", hint="Give a name such as study.jsonl")
    prompts: list[tuple[str, str | None]] = [(text, None) for text in args.prompt or ()]
    if args.prompts is not None:
        read, notes = read_prompts(args.prompts, args.encoding)
        prompts += read
        tell(notes)
    with terminal_progress() as progress, ExitStack() as stack:
        # A bias may name its tokens by their text, and only the model knows their numbers.
        is_biased = any(getattr(args, name) for name, sampler in SAMPLERS.items() if sampler.names_tokens)
        model = (
            stack.enter_context(closing(open_model(spec, progress))) if is_biased and not spec.url else None
        )
        settings, notes = settings_from(args, model.next_position("", (), progress).tokens if model else ())
        tell(notes)
        given = {name: getattr(args, name) for name in ("answers", "max_tokens", "seed", "parallel")}
        return conduct_study(
            model or spec,
            prompts,
            settings,
            over=args.over or (),
            tries=args.tries or (),
            expect=args.expect,
            regex=args.regex,
            output=args.output and Path(args.output),
            extend=args.extend,
            listing=args.list,
            announce=lambda note: tell([note]),
            progress=progress,
            **{name: value for name, value in given.items() if value is not None},
        )
