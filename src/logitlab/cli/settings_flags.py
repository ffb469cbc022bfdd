"""The flags for the samplers, made from the catalogue, and for the draws."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable

from logitlab.core.draws import DEFAULT_SEED, check_draws, check_seed
from logitlab.engines import ENGINES
from logitlab.errors import LogitlabError
from logitlab.reports.asked import Asked
from logitlab.sampling.catalog import SAMPLERS


def add_settings(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("samplers", "Options follow a value: --top-p 0.9:min_keep=2")
    for sampler in SAMPLERS.values():
        flags = [flag for flag in (sampler.short_flag, sampler.flag) if flag]
        options = ", ".join(option.name for option in sampler.options)
        meaning = sampler.meaning.replace("±", "+/-") + (f" (options: {options})" if options else "")
        if sampler.names_tokens:
            group.add_argument(*flags, action="append", metavar="TOKEN=X", help=f"{meaning} (repeatable)")
        else:
            group.add_argument(*flags, metavar="X", help=meaning)
    group.add_argument("--engine", metavar="NAME", help=f"order, defaults and rules of: {', '.join(ENGINES)}")
    group.add_argument("--chain", help="exactly these steps, in this order: top_k=40,temperature=0.8")
    group.add_argument("--settings", metavar="FILE", help="a preset, launch line, Modelfile or request body")
    group.add_argument("--pick", metavar="NAME", help="the model or command, if that file holds several")


def add_draws(parser: ArgumentParser) -> None:
    parser.add_argument("-n", "--draws", type=flag_type(check_draws), metavar="N", help="how many draws")
    add_seed(parser.add_argument)


def add_seed(add: Callable[..., object], meaning: str = f"default: {DEFAULT_SEED}") -> None:
    add("--seed", type=flag_type(check_seed), help=meaning)


def flag_type(check: Callable[[str], int]) -> Callable[[str], int]:
    """A check as an argparse type. Without this, argparse would swap the check's message for its own."""

    def convert(text: str) -> int:
        try:
            return check(text)
        except LogitlabError as error:
            raise ArgumentTypeError(str(error)) from None

    return convert


def asked_by(args: Namespace) -> Asked:
    samplers = {name: value for name in SAMPLERS if (value := getattr(args, name)) is not None}
    return Asked(args.settings, args.pick, args.engine, args.chain, samplers, getattr(args, "seed", None))
