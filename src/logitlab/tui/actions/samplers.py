"""Edits to the chain."""

from dataclasses import replace
from functools import partial

from logitlab.engines import ENGINES
from logitlab.errors import LogitlabError
from logitlab.experiment import edits
from logitlab.reports.compare import short_chain
from logitlab.sampling.catalog import PENALTIES, SAMPLERS, TEMPERATURES
from logitlab.sampling.engine import NO_ENGINE, Engine
from logitlab.sampling.settings import Settings
from logitlab.sampling.steps import Step, make_step, number_text, parse_value, value_text
from logitlab.tui.dialogs.questions import Choice, Menu, Prompt, searchable
from logitlab.tui.lab import Lab

_USUAL_OPTIONS = {"dynamic_temperature": {"range": 0.5}, "xtc": {"chance": 0.5}}


def _apply(lab: Lab, settings: Settings, label: str, held: object = None) -> None:
    lab.store.edit(edits.set_settings(lab.experiment, settings), label, held)


def _step(lab: Lab) -> Step:
    if lab.store.focus != "samplers":
        raise LogitlabError(
            "this key works in the Samplers panel", hint=f"{lab.keys.label('next_panel')} goes there"
        )
    if not lab.store.step:
        raise LogitlabError("the chain is empty", hint=f"{lab.keys.label('add')} adds a sampler")
    return lab.store.step


def nudge_named(lab: Lab, name: str, steps: int) -> None:
    lab.store.edit(edits.nudge_setting(lab.experiment, name, steps), SAMPLERS[name].label, (name, steps))
    if not lab.terminal.is_shown("samplers"):
        lab.store.say(f"Samplers: {short_chain(lab.experiment.settings)}")


def nudge(lab: Lab, steps: int) -> None:
    step = _step(lab)
    if step.name != "logit_bias":
        return nudge_named(lab, step.name, steps)
    amounts, index = dict(step.value), lab.selected
    amounts[index] = round(amounts.get(index, 0) + steps * step.sampler.step, 10)
    bias = step.with_value({each: amount for each, amount in amounts.items() if amount})
    _apply(lab, lab.experiment.settings.with_step(bias), "logit bias", ("bias", index, steps))
    return lab.store.say(f"The selected token's bias is {amounts[index]:+g}")


def slide(lab: Lab, name: str, value: float) -> None:
    _apply(lab, lab.experiment.settings.with_value(name, value), SAMPLERS[name].label, ("slide", name))


def type_named(lab: Lab, name: str) -> None:
    settings = lab.experiment.settings
    step = settings.step(name) or Step(name, SAMPLERS[name].off)
    sampler = step.sampler

    def accept(text: str) -> None:
        new = (
            edits.bias_step(lab.analysis.table.tokens, text.split())
            if name == "logit_bias"
            else parse_value(name, text)
        )
        _apply(lab, lab.experiment.settings.with_step(new), sampler.label)

    if name == "logit_bias":
        pairs = " ".join(f"#{index}={number_text(amount)}" for index, amount in step.value)
        hint = "TOKEN=AMOUNT, separated by spaces; a token is its text or #INDEX."
        return lab.ask(Prompt("Logit bias", hint, accept, pairs or f"#{lab.selected}=1"))
    options = "".join(f":{option.name}={option.default:g}" for option in sampler.options)
    ends = "0 is greedy and inf is uniform." if name == "temperature" else f"Give {sampler.range}, or off."
    hint = f"It {sampler.meaning}. {ends}" + (
        f" Options follow it, as in {sampler.usual:g}{options}" if options else ""
    )
    return lab.ask(
        Prompt(
            sampler.label.capitalize() if sampler.label.islower() else sampler.label,
            hint,
            accept,
            value_text(step),
        )
    )


def type_value(lab: Lab) -> None:
    type_named(lab, _step(lab).name)


def add(lab: Lab) -> None:
    def take(name: str) -> None:
        settings, store = lab.experiment.settings, lab.store
        store.focus, store.step_name = "samplers", name
        if name == "logit_bias" or settings.step(name):
            return type_named(lab, name)
        usual = (
            settings.temperature
            if name in TEMPERATURES and settings.temperature < 1000
            else SAMPLERS[name].usual
        )
        if name == "dynamic_temperature":
            settings = settings.without("temperature")
        _apply(
            lab,
            settings.with_step(make_step(name, usual, **_USUAL_OPTIONS.get(name, {}))),
            f"add {SAMPLERS[name].label}",
        )
        if name in PENALTIES and not lab.analysis.history.indices:
            store.say(f"{lab.keys.label('history')} types the history of tokens that a penalty acts on")
        return None

    absent_first = sorted(
        SAMPLERS.values(), key=lambda sampler: bool(lab.experiment.settings.step(sampler.name))
    )
    lab.ask(
        Menu(
            "Add a sampler",
            searchable([Choice(each.label, each.meaning, partial(take, each.name)) for each in absent_first]),
        )
    )


def delete(lab: Lab) -> None:
    step, settings = _step(lab), lab.experiment.settings
    at, rest = settings.chain.index(step), settings.without(step.name)
    _apply(lab, rest, f"remove {step.sampler.label}")
    if rest.chain:
        lab.store.step_name = rest.chain[min(at, len(rest.chain) - 1)].name


def toggle_bypass(lab: Lab) -> None:
    step = _step(lab)
    flipped = replace(step, bypassed=not step.bypassed)
    _apply(lab, lab.experiment.settings.with_step(flipped), f"bypass {step.sampler.label}")


def reorder(lab: Lab, places: int) -> None:
    step = _step(lab)
    lab.store.step_name = step.name
    _apply(
        lab,
        lab.experiment.settings.moved(step.name, places),
        f"move {step.sampler.label}",
        ("move", step.name, places),
    )


def choose_engine(lab: Lab) -> None:
    settings, engines = lab.experiment.settings, [NO_ENGINE, *ENGINES.values()]

    def choice(engine: Engine) -> Choice:
        under = settings.with_engine(engine)
        return Choice(engine.name, short_chain(under), partial(_apply, lab, under, f"engine {engine.name}"))

    hint = "Your values stay. The engine sets the order, the rules and its defaults (*)."
    lab.ask(Menu("Engine", list(map(choice, engines)), hint, start=engines.index(settings.engine)))


def type_history(lab: Lab) -> None:
    def accept(text: str) -> None:
        lab.store.edit(edits.set_history(lab.experiment, text.split() or None), "history")

    hint = "What the penalties have seen: tokens or #INDEX, with spaces between. Empty is the source's own."
    lab.ask(
        Prompt("Token history", hint, accept, " ".join(f"#{index}" for index in lab.experiment.history or ()))
    )


def type_temperature(lab: Lab) -> None:
    type_named(lab, lab.experiment.settings.temperature_name)
