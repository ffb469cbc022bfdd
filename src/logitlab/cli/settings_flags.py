"""The sampler flags, made from the catalogue."""

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence

from logitlab.cli.command import flag_type
from logitlab.core.draws import check_draws, check_seed
from logitlab.engines import ENGINES, engine_named
from logitlab.experiment.edits import bias_step
from logitlab.experiment.given import given_settings
from logitlab.sampling.catalog import SAMPLERS
from logitlab.sampling.settings import Settings
from logitlab.sampling.steps import Step, parse_chain, parse_value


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
    parser.add_argument("--seed", type=flag_type(check_seed), help="default: 42")


def settings_from(
    args: Namespace, tokens: Sequence[str] = (), base: Settings | None = None
) -> tuple[Settings, tuple[str, ...]]:
    """Later wins: `base`, --settings, --engine, --chain, then each sampler's own flag. Notes come with it."""
    engine = None if args.engine is None else engine_named(args.engine)
    chain = None if args.chain is None else parse_chain(args.chain)
    steps = [_step(name, given, tokens) for name in SAMPLERS if (given := getattr(args, name)) is not None]
    settings, seed, notes = given_settings(base, args.settings, engine, chain, steps, args.pick)
    if seed is not None and getattr(args, "seed", 0) is None:
        args.seed = seed
    return settings, notes


def _step(name: str, given: str | list[str], tokens: Sequence[str]) -> Step:
    if isinstance(given, str):
        return parse_value(name, given)
    # Before a model has answered there is no vocabulary, and a token can only be named by its number.
    return bias_step(tokens, given) if tokens else parse_value(name, "/".join(p.lstrip("#") for p in given))
