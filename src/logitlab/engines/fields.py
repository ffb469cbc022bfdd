"""Steps as the fields of a request, under an engine's own names."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from logitlab.core.ranges import Range
from logitlab.sampling.catalog import SAMPLERS
from logitlab.sampling.engine import Engine, Fields, Parameter, Route
from logitlab.sampling.steps import Step

HOTTEST = 1e9  # JSON has no infinity
LONGEST_WINDOW = 1_000_000  # stands for "all of it", since llama.cpp and Ollama no longer take -1
LARGEST_BIAS = 100.0  # in the OpenAI API


class Request(NamedTuple):
    fields: Fields  # to merge into the request's body
    dropped: tuple[Step, ...]  # the endpoint ignores these, so its own defaults apply in their place
    lacking: tuple[Step, ...]  # these are on, but the engine has no such sampler


def request_for(
    steps: Iterable[Step], engine: Engine, route: Route | None = None, ordered: bool = False
) -> Request:
    """The fields that ask for these steps and nothing else.

    With `ordered`, an engine that takes an order is given theirs, and so may run no other sampler.
    """
    steps = [step for step in steps if not step.bypassed]
    had = [step for step in steps if step.name in engine.order]
    fields: Fields = {}
    # Steps can share a field, as the two temperatures do, and then the one that is on must have it.
    for step in sorted(had, key=lambda step: not step.is_off):
        fields |= _step_fields(step, engine)
    on = [step.name for step in had if not step.is_off]
    if engine.ordering and (ordered or set(on) & set(engine.ordering.opt_in)):
        fields[engine.ordering.key] = stage_list(on if ordered else engine.order, engine)
        fields |= {"temperature_last": False} if engine.ordering.takes_temperature_last else {}
    return Request(
        {route.nest: fields} if route and route.nest else fields,
        tuple(step for step in had if route and step.name in route.drops),
        tuple(step for step in steps if step not in had and not step.is_off),
    )


def off_steps(names: Iterable[str]) -> list[Step]:
    return [Step(name, SAMPLERS[name].off) for name in names]


def stage_list(names: Sequence[str], engine: Engine) -> list[str | int]:
    """The list that makes the engine run these samplers in this order, as far as one can."""
    if not (ordering := engine.ordering):
        return []
    rest = engine.order if ordering.unlisted_first else ("temperature",)  # an empty list would be refused
    return list(dict.fromkeys(ordering.stages[name] for name in (*names, *rest) if name in ordering.stages))


def as_run(steps: Iterable[Step], engine: Engine, stages: Sequence[str | int] | None = None) -> list[Step]:
    """The steps in the order that the engine runs them when it is given these stages, or else theirs."""
    steps = list(steps)
    stages = stage_list([step.name for step in steps], engine) if stages is None else stages
    movable = engine.ordering.stages if engine.ordering else {}
    first_movable = min((at for at, name in enumerate(engine.order) if name in movable), default=0)

    def place(step: Step) -> tuple[int, int]:
        at = engine.order.index(step.name)
        if step.name in movable and not (engine.ordering and step.name in engine.ordering.opt_in):
            return stages.index(movable[step.name]), at
        return -1 if at < first_movable else len(stages), at

    return sorted(steps, key=place)


def named(names: Mapping[str, str]) -> dict[str, Parameter]:
    """Parameters that are plain but for their fields' names."""
    return {key: Parameter(name) for key, name in names.items()}


def bias_totals(step: Step) -> dict[int, float]:
    totals: dict[int, float] = {}
    for index, amount in step.value:
        totals[index] = totals.get(index, 0.0) + amount
    return totals


def _step_fields(step: Step, engine: Engine) -> Fields:
    parameter = engine.parameter(step.name)
    if parameter.switch and step.is_off:
        return dict.fromkeys(parameter.switch, 0)
    fields = dict(parameter.switch) | _value_fields(step, engine)
    for option in step.sampler.options:
        key = f"{step.name}.{option.name}"
        value: Any = step.all_options.get(option.name)
        if value is None or not engine.can_set(key) or (option.name == "min_keep" and value <= 1):
            continue
        parameter = engine.parameter(key)
        if option.name == "window" and value < 0:
            value = LONGEST_WINDOW if parameter.off is None else parameter.off
        written = _number(value, option.range) if isinstance(option.range, Range) else list(value)
        fields |= parameter.write(step) if parameter.write else {parameter.name: written}
    return fields


def _value_fields(step: Step, engine: Engine) -> Fields:
    parameter = engine.parameter(step.name)
    if parameter.write:
        return parameter.write(step)
    if step.sampler.names_tokens:
        totals = bias_totals(step).items()
        bias = {str(index): min(max(amount, -LARGEST_BIAS), LARGEST_BIAS) for index, amount in totals}
        return {step.name: bias} if bias else {}
    value = parameter.off if step.is_off and parameter.off is not None else step.value
    value = value if parameter.unit == 1 else float(f"{value / parameter.unit:.12g}")
    return {engine.field_name(step.name): _number(value, step.sampler.range)}


def _number(value: float, allowed: Range) -> float:
    """Some servers refuse 1 where they expect 1.0, and the reverse."""
    return int(value) if allowed.whole else min(float(value), HOTTEST)
