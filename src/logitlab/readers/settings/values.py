"""A stanza's fields as steps, with the meaning that one engine gives them."""

import json
import math
from collections.abc import Iterator
from typing import Any

from logitlab.engines.transfer import usual_options
from logitlab.errors import LogitlabError
from logitlab.readers.settings.shell import is_variable
from logitlab.readers.settings.vocabulary import ALIASES, UNMODELLED, is_setting, looks_like_setting, meanings
from logitlab.sampling.catalog import SAMPLERS
from logitlab.sampling.engine import NO_ENGINE, Engine, Fields
from logitlab.sampling.steps import Step, as_step, make_step

MIROSTAT_TAU, XTC_THRESHOLD = 5.0, 0.1  # what nearly every engine takes when only the switch is given


def read_steps(fields: Fields, engine: Engine, meant_for: Engine, notes: list[str]) -> dict[str, Step]:
    """`meant_for` is the engine that the file was written for, whose units its values are in."""
    fields = _canonical(fields, notes)
    given = _by_meaning(fields, engine, notes)
    _settle_dynamic_temperature(fields, given, engine)
    _settle_switched(fields, given, engine)
    for name in SAMPLERS:
        has_least = given.get(f"{name}.min_keep") not in (None, 0, 1, "off")
        if has_least and name in engine.defaults:  # it is an option of the default step
            given.setdefault(name, engine.defaults[name])
    steps = {name: _step(name, given, engine, meant_for, notes) for name in SAMPLERS if name in given}
    if bias := _bias(fields, notes):
        steps[bias.name] = bias
    if meant_for.do_sample is not None and fields.get("do_sample") in (False, 0):
        notes.append("do_sample is false, which is greedy: read as temperature 0 with no cuts")
        kept = {name: step for name, step in steps.items() if step.sampler.moves_tokens}
        return kept | {"temperature": make_step("temperature", 0)}
    if meant_for.do_sample is False and "do_sample" not in fields:
        notes.append(
            f"do_sample is missing, so {meant_for.title} is greedy unless the call sets do_sample=True"
        )
    return steps


def unmodelled_notes(fields: Fields) -> Iterator[str]:
    for key, (what, off) in UNMODELLED.items():
        if fields.get(key) and fields[key] != off:
            yield f"{key} turns on {what}, which logitlab does not model"


def unknown_keys(fields: Fields) -> list[str]:
    """Those that are set, and look as if they shape the distribution."""
    return [
        key
        for key, value in list(fields.items())[:500]
        if value and type(value) in (int, float, list)
        and not is_setting(key) and key not in UNMODELLED and key not in ALIASES and looks_like_setting(key)
    ]  # fmt: skip


def _canonical(fields: Fields, notes: list[str]) -> Fields:
    renamed = {ALIASES[key]: value for key, value in fields.items() if key in ALIASES}
    for key, name in ALIASES.items():
        if key in fields and name in fields and fields[key] != fields[name] and is_setting(name):
            notes.append(f"{key} and {name} disagree, and {name} is used")
    return renamed | {key: value for key, value in fields.items() if key not in ALIASES}


def _by_meaning(fields: Fields, engine: Engine, notes: list[str]) -> Fields:
    """Keyed by sampler, or "sampler.option". Of two fields with one meaning, the engine's own wins."""
    given: Fields = {}
    source: dict[str, str] = {}
    for name, value in fields.items():
        for key in meanings().get(name, ()):
            sampler, _, option = key.partition(".")
            own = engine.names.get(key, "" if option else key)
            if SAMPLERS[sampler].names_tokens or key == "dynamic_temperature":
                continue
            if isinstance(value, str) and is_variable(value) and option != "breakers":
                raise LogitlabError(
                    f"{name} is {value[:40]}, which the file does not settle",
                    hint="Put the number in its place",
                )
            if key in given and given[key] != value and not option:
                notes.append(
                    f"{source[key]} and {name} disagree, and {name if name == own else source[key]} is used"
                )
            # A penalty's window covers DRY too only in an engine that has one field for both.
            is_foreign = key == "dry.window" and _is_penalty_window(name) and name != own
            if name == own or not (key in given or is_foreign):
                given[key], source[key] = value, name
    if _is_penalty_window(engine.names.get("dry.window", "")) and "repetition_penalty.window" in given:
        given |= dict.fromkeys(("dry.window", "frequency_penalty.window"), given["repetition_penalty.window"])
    elif "repetition_penalty.window" in given and source["repetition_penalty.window"] == "rep_pen_range":
        given.setdefault("frequency_penalty.window", given["repetition_penalty.window"])
    return given


def _is_penalty_window(name: str) -> bool:
    return "repetition_penalty.window" in meanings().get(name, ())


def _settle_dynamic_temperature(fields: Fields, given: Fields, engine: Engine) -> None:
    """Some programs give its middle and range, and others its two ends."""
    ends = [fields.get(key, 1) for key in ("dynatemp_low", "dynatemp_high")]
    if fields.get("dynamic_temperature", ends[0] != ends[1] and "dynamic_temperature.range" not in given):
        low, high = (
            SAMPLERS["dynamic_temperature"].range.check(end, "a dynamic temperature") for end in ends
        )
        if low > high:
            raise LogitlabError(
                f"the dynamic temperature's low end, {low:g}, is above its high end, {high:g}"
            )
        given["temperature"] = round((low + high) / 2, 10)
        given["dynamic_temperature.range"] = round((high - low) / 2, 10)
    if given.get("dynamic_temperature.range") not in (None, 0, "off"):
        given["dynamic_temperature"] = given.get("temperature", engine.defaults.get("temperature", 1))
        if "dynamic_temperature" in engine.order:  # other engines use the middle as a plain temperature
            given.pop("temperature", None)


def _settle_switched(fields: Fields, given: Fields, engine: Engine) -> None:
    """Mirostat and XTC have values even while they are off."""
    mode = fields.get("mirostat") or 0
    if mode not in (0, 1, 2, "off") or mode is True:
        raise LogitlabError(f"mirostat must be 0, 1 or 2, not {mode!s:.40}")
    for version in (1, 2):
        tau = given.pop(f"mirostat_{version}", None)
        if mode == version or f"mirostat_{version}" in fields:
            given[f"mirostat_{version}"] = MIROSTAT_TAU if tau is None else tau
    if given.get("xtc.chance") not in (None, 0, "off"):
        given.setdefault("xtc", engine.unsaid.get("xtc", XTC_THRESHOLD))
    elif "xtc" not in fields:
        given.pop("xtc", None)


def _step(name: str, given: Fields, engine: Engine, meant_for: Engine, notes: list[str]) -> Step:
    value, off = given[name], Step(name, SAMPLERS[name].off)
    if value == meant_for.off.get(name):
        return off
    if name in meant_for.units and type(value) in (int, float):
        value = float(f"{value * meant_for.units[name]:.12g}")
    if name == "top_k" and type(value) is int and value < 0:
        return off
    step = as_step((name, value), meant_for.rules)
    if step.is_off and not step.sampler.on_with:  # its options may hold anything, since nothing reads them
        return step
    options = {}
    for option in step.sampler.options:
        key = f"{name}.{option.name}"
        if given.get(key, "off") == "off":
            continue
        setting = _option(key, given[key], engine)
        if option.name == "window" and given[key] == 0 and setting > 0:
            notes.append(f"{engine.title} raises {step.sampler.label}'s window of 0 to {setting}")
        is_kept_anyway = name not in engine.order or engine is NO_ENGINE or option.name == "min_keep"
        if is_kept_anyway or engine.option_field(name, option.name):
            options[option.name] = setting
        elif setting not in (option.default, -1):
            notes.append(f"{engine.title} takes no {option.name} for {step.sampler.label}, so it is left out")
    step = make_step(name, step.value, **options)
    if ("window", 0) in step.options:
        notes.append(f"A window of 0 turns {step.sampler.label} off in {engine.title}, though it is set")
        return off
    usual = usual_options(step, engine.rules).items()
    return Step(name, step.value, tuple(option for option in step.options if option not in usual))


def _option(key: str, value: Any, engine: Engine) -> Any:
    is_number = type(value) in (int, float)
    if key.endswith(".window") and is_number:
        is_unlimited = value < 0 or value == engine.off.get(key, -1 if key in engine.names else 0)
        return -1 if is_unlimited else max(value, engine.least_window)
    if key.endswith(".min_keep") and value == 0:
        return 1
    if key.endswith(".slope") and is_number and not 0 < value <= 1:  # KoboldCpp ignores any other slope
        return 1
    if key.endswith(".breakers") and isinstance(value, str):  # JSON in a string, with or without brackets
        try:
            return json.loads(value if value.lstrip().startswith("[") else f"[{value}]", strict=False)
        except (ValueError, RecursionError):
            raise LogitlabError(
                f"DRY's breakers must be a list of quoted texts, not {value[:40]!r}"
            ) from None
    return value


def _bias(fields: Fields, notes: list[str]) -> Step | None:
    try:
        pairs = [(token, -math.inf) for token in fields.get("suppress_tokens") or ()]
        for given in (fields.get("logit_bias") or (), fields.get("sequence_bias") or ()):
            for entry in given.items() if isinstance(given, dict) else given:
                if isinstance(entry, dict) and "token" in entry:  # llama-server's reply, where a ban is null
                    entry = entry["token"], False if entry["bias"] is None else entry["bias"]
                token, amount = (entry["text"], entry["value"]) if isinstance(entry, dict) else entry
                token = token[0] if isinstance(token, list) and len(token) == 1 else token
                if isinstance(entry, dict) or not str(token).isdecimal():
                    notes.append(f"The bias on {token!r:.40} is left out: only single token ids are modelled")
                else:
                    pairs.append((token, -math.inf if amount is False else amount))
    except (TypeError, ValueError, KeyError):
        raise LogitlabError("a bias must pair token ids with amounts") from None
    return make_step("logit_bias", pairs) if pairs else None
