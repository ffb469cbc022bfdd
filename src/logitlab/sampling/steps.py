"""One step of a chain: a sampler with its value, checked, and its written form."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from logitlab.core.ranges import Range
from logitlab.errors import LogitlabError
from logitlab.sampling.catalog import SAMPLERS, sampler_named
from logitlab.sampling.penalties import Bias
from logitlab.sampling.rules import Rules
from logitlab.sampling.sampler import BY_ENGINE, Sampler
from logitlab.sampling.texts import texts_text

INDEX = Range(0, 10**9, whole=True)


@dataclass(frozen=True)
class Step:
    """Make one with `make_step`, which checks it."""

    name: str
    value: Any  # a number; for a sampler that names tokens, (index, amount) pairs
    options: tuple[tuple[str, Any], ...] = ()  # only those that differ from their defaults
    bypassed: bool = False
    is_default: bool = False  # nobody set it, so another engine may give it another value

    @cached_property
    def sampler(self) -> Sampler:
        return SAMPLERS[self.name]

    @cached_property
    def all_options(self) -> dict[str, Any]:
        """With the defaults, but without those that are left to the engine."""
        defaults = {each.name: each.default for each in self.sampler.options if each.default is not BY_ENGINE}
        return defaults | dict(self.options)

    @cached_property
    def is_off(self) -> bool:
        """Whether its value leaves every distribution as it is."""
        if self.sampler.on_with and self.all_options[self.sampler.on_with]:
            return False
        return self.value == self.sampler.off or ("chance", 0) in self.options

    @cached_property
    def named_tokens(self) -> list[int]:
        """The indices in its value; empty for a sampler that takes a number."""
        return [index for index, _ in self.value] if self.sampler.names_tokens else []

    @property
    def text_options(self) -> dict[str, tuple[str, ...]]:
        return {key: value for key, value in self.options if isinstance(value, tuple)}

    def check_without_texts(self, argument: str) -> None:
        """Refuse to look for given texts among tokens that have none."""
        for key, texts in self.text_options.items():
            if texts and not self.is_off:
                raise LogitlabError(f"{self.name}'s {key} need the tokens' texts", hint=f"Give {argument}=")

    def with_value(self, value: object) -> "Step":
        return replace(make_step(self.name, value, **dict(self.options)), bypassed=self.bypassed)


def make_step(name: object, value: object, /, **options: object) -> Step:
    sampler = sampler_named(name)
    declared = {option.name: option for option in sampler.options}
    for unknown in options.keys() - declared.keys():
        hint = f"It takes {', '.join(declared)}" if declared else "It takes only a value"
        raise LogitlabError(f"{sampler.name} has no option {unknown!r}", hint=hint)
    checked = {
        key: option.range.check(options[key], f"{sampler.name}'s {key}")
        for key, option in declared.items()
        if key in options
    }
    changed = tuple((key, number) for key, number in checked.items() if number != declared[key].default)
    return Step(sampler.name, _checked_value(sampler, value), changed)


def _checked_value(sampler: Sampler, value: object) -> object:
    if isinstance(value, str) and value.strip().lower() == "off":
        return sampler.off
    if sampler.names_tokens:
        return _pairs(sampler, value)
    number = sampler.range.check(value, sampler.name)
    if number == sampler.also_off or (sampler.also_off == -1 and number < 0):
        return sampler.off
    return number


def _pairs(sampler: Sampler, value: Any) -> Bias:
    if isinstance(value, str):
        value = [pair.split("=") for pair in value.split("/")]
    try:
        pairs = [(index, amount) for index, amount in (value.items() if hasattr(value, "items") else value)]
    except (TypeError, ValueError):
        raise LogitlabError(
            f"{sampler.name} takes pairs of a token's index and an amount",
            hint=f"In a chain write {sampler.name}=1=2.5/4=-inf",
        ) from None
    return tuple(
        (int(INDEX.check(index, "a biased token's index")), sampler.range.check(amount, "a bias"))
        for index, amount in pairs
    )


def usual_step(name: str) -> Step:
    """A sampler as it is when first added."""
    sampler = sampler_named(name)
    options = {option.name: option.usual for option in sampler.options if option.usual is not None}
    return make_step(name, sampler.off if sampler.names_tokens else sampler.usual, **options)


def as_steps(given: Any, rules: Rules) -> tuple[Step, ...]:
    """From a chain as text, or a list of steps in any form that `as_step` takes. None is no step."""
    if isinstance(given, str):
        return parse_chain(given)
    if isinstance(given, Iterable):
        return tuple(as_step(step, rules) for step in given)
    if given:
        raise LogitlabError(
            f"steps must be a list or a chain, not {given!r:.40}", hint="Give [('top_k', 40)] or 'top_k=40'"
        )
    return ()


def as_step(given: object, rules: Rules) -> Step:
    """From a (name, value) pair, or a dict of name, value and options."""
    if isinstance(given, tuple | list) and len(given) == 2:
        given = {"name": given[0], "value": given[1]}
    if not isinstance(given, Mapping) or not {"name", "value"} <= given.keys():
        raise LogitlabError(
            f"{given!r:.60} is not a step",
            hint="Give a list of pairs such as ('top_k', 40), or of dicts with a name and a value",
        )
    options = {str(key): value for key, value in given.items()}
    name, value = options.pop("name"), options.pop("value")
    if rules.negative_is_greedy and name == "temperature" and isinstance(value, int | float) and value < 0:
        value = 0
    return make_step(name, value, **options)


def parse_value(name: str, text: str) -> Step:
    """From a value with its options, such as `0.95:min_keep=2`."""
    value, *written = text.split(":")
    options = (option.partition("=") for option in written)
    return make_step(name, value, **{key.strip().replace("-", "_"): number for key, _, number in options})


def parse_chain(text: str) -> tuple[Step, ...]:
    """From `top_k=40,top_p=0.95:min_keep=2,temperature=0.8`."""
    steps: dict[str, Step] = {}
    for written in filter(str.strip, text.split(",")):
        name, equals, value = written.partition("=")
        if not equals:
            raise LogitlabError(
                f"the step {written!r} has no value", hint="Write a chain as top_k=40,temperature=0.8"
            )
        step = parse_value(name, value)
        if step.name in steps:
            raise LogitlabError(f"{step.name} is in the chain twice", hint="Give each sampler once")
        steps[step.name] = step
    return tuple(steps.values())


def number_text(value: float) -> str:
    """The shortest text that reads back as the same number."""
    return repr(float(value)).removesuffix(".0")


def option_text(value: Any) -> str:
    return texts_text(value) if isinstance(value, tuple) else number_text(value)


def value_text(step: Step) -> str:
    """What `parse_value` reads."""
    if step.sampler.names_tokens:
        return "/".join(f"{index}={number_text(amount)}" for index, amount in step.value) or "off"
    return number_text(step.value) + "".join(f":{key}={option_text(value)}" for key, value in step.options)


def chain_text(steps: Iterable[Step]) -> str:
    """What `parse_chain` reads."""
    return ",".join(f"{step.name}={value_text(step)}" for step in steps)
