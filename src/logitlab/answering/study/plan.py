"""From prompts and lists of values to a study's plan."""

import hashlib
import math
import os
import re
import unicodedata
from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np

from logitlab.core.draws import check_seed, generator
from logitlab.core.ranges import Range
from logitlab.display.numbers import counted
from logitlab.engines import engine_named
from logitlab.engines.notes import engine_notes
from logitlab.errors import LogitlabError
from logitlab.models import toy
from logitlab.models.base import Model
from logitlab.models.connect import ModelSpec, open_model
from logitlab.models.server.model import ServerModel
from logitlab.readers.settings.file import open_settings
from logitlab.sampling.catalog import sampler_named
from logitlab.sampling.engine import NO_ENGINE
from logitlab.sampling.settings import Settings
from logitlab.sampling.steps import Step, chain_text, number_text, parse_chain, parse_value
from logitlab.storage.study import Key, Plan, StudyPrompt, StudyRow

ANSWERS = Range(1, 10_000, whole=True)
MAX_TOKENS = Range(1, 4096, whole=True)
MAX_SETTINGS = 200
MAX_SIZE = 100_000  # answers in all
DEFAULT_ANSWERS = 20
DEFAULT_MAX_TOKENS = 48
_STUDY_STREAM = 3  # a branch of the seed, apart from the table's, a text's and that of `sample_answers`


def rows_of(base: Settings, over: Sequence[str], tries: Sequence[str]) -> tuple[list[StudyRow], list[str]]:
    """The grid of `over` on top of `base`, then each chain or preset file in `tries`; and notes."""
    axes = [_axis(text) for text in over]
    if len({axis[0].name for axis in axes}) < len(axes):
        raise LogitlabError("--over names a sampler twice", hint="List all its values in one --over")
    count = len(tries) + math.prod(map(len, axes))
    if count > MAX_SETTINGS:
        raise LogitlabError(f"a study takes at most {MAX_SETTINGS} settings, and this has {count:,}")
    named: list[tuple[Settings, str]] = []
    notes: list[str] = []
    if axes or base.given or not tries:
        named += ((_with_steps(base, steps), "") for steps in product(*axes))
    for text in tries:
        if "=" in text and not os.path.isfile(os.path.expanduser(text)):
            named.append((Settings(parse_chain(text), base.engine), ""))
        else:
            settings, _, said = open_settings(text, None if base.engine is NO_ENGINE else base.engine)
            named.append((settings, os.path.basename(text)))
            notes += (f"{os.path.basename(text)}: {note}" for note in said)
    notes += (note for settings, _ in named for note in engine_notes(settings))
    return [_row(settings, preset) for settings, preset in named], list(dict.fromkeys(notes))


def settings_of(row: StudyRow) -> Settings:
    return Settings(parse_chain(row.chain), engine_named(row.engine))


def make_plan(
    model: Model | ModelSpec,
    questions: Sequence[StudyPrompt],
    rows: Sequence[StudyRow],
    answers: int,
    max_tokens: int,
    seed: int,
    regex: bool,
) -> Plan:
    """Nothing is loaded or sent, so a mistake is found at once."""
    if not questions:
        raise LogitlabError("a study needs a prompt", hint="Give --prompt TEXT or --prompts FILE")
    for question in questions:
        if question.expect is not None:
            _check_expectation(question.expect, regex)
    answers = int(ANSWERS.check(answers, "the number of answers"))
    max_tokens = int(MAX_TOKENS.check(max_tokens, "max tokens"))
    name, chat, body = _identity(model)
    digest = hashlib.sha256(body.encode(errors="replace")).hexdigest() if body else ""
    plan = Plan(
        name, chat, tuple(questions), tuple(rows), answers, max_tokens, check_seed(seed), regex, digest
    )
    if plan.size > MAX_SIZE:
        raise LogitlabError(
            f"this study has {plan.size:,} answers, and the limit is {MAX_SIZE:,}",
            hint="Ask for fewer answers, settings or prompts",
        )
    return plan


def size_text(plan: Plan) -> str:
    sizes = (len(plan.prompts), "prompt"), (len(plan.settings), "setting"), (plan.answers, "answer")
    return " x ".join(counted(*size) for size in sizes)


def keys_of(plan: Plan) -> Iterator[Key]:
    """The settings take turns, so that a server that drifts over time favours none of them."""
    return product(range(len(plan.prompts)), range(plan.answers), range(len(plan.settings)))


def random_for(plan: Plan, key: Key) -> np.random.Generator:
    """Each answer has a stream of its own. Settings share none, since the test takes them as independent."""
    return generator(plan.seed, _STUDY_STREAM, *key)


def passes(text: str, expect: str | None, regex: bool) -> bool | None:
    """None where nothing is expected."""
    if expect is None:
        return None
    # An accent typed as a mark of its own is the same letter.
    text, expect = (unicodedata.normalize("NFC", each) for each in (text, expect))
    return bool(re.search(expect, text, re.IGNORECASE)) if regex else expect.casefold() in text.casefold()


def _check_expectation(expect: str, regex: bool) -> None:
    if not expect:
        raise LogitlabError("the expected text is empty, so every answer would pass", hint="Check --expect")
    try:
        passes("", expect, regex)
    except (re.error, OverflowError, RecursionError) as error:
        raise LogitlabError(
            f"{expect[:60]!r} is not a regular expression ({error})", hint="Leave out --regex for plain text"
        ) from None


def _identity(model: Model | ModelSpec) -> tuple[str, bool, str | None]:
    """Its name, whether it chats, and any extra body. They are the same before and after it has answered."""
    if isinstance(model, ModelSpec):
        if not model.url:
            return model.model or toy.NAME, model.chat, None
        model = open_model(model)  # a server's model sends nothing until it is asked
    if isinstance(model, ServerModel):
        return model.name_as_given, model.chat, model.extra_body
    return model.name, model.chat, None


def _axis(text: str) -> list[Step]:
    """From `top_p=0.5,0.9`, or a sampler's name alone for its usual values."""
    name, _, listed = text.partition("=")
    sampler = sampler_named(name)
    values = listed.replace(",", " ").split() if "=" in text else list(map(number_text, sampler.sweep))
    if not values:
        raise LogitlabError(f"--over {text} lists no values", hint="Write it as --over temperature=0.5,1")
    return [parse_value(sampler.name, value) for value in values]


def _with_steps(settings: Settings, steps: Sequence[Step]) -> Settings:
    """A value that brings no options of its own keeps those that the sampler had."""
    for step in steps:
        settings = settings.with_step(step) if step.options else settings.with_value(step.name, step.value)
    return settings


def _row(settings: Settings, preset: str) -> StudyRow:
    steps = [step for step in settings.chain if settings.runs(step) and not (step.is_default and step.is_off)]
    return StudyRow(chain_text(steps) or "temperature=1", settings.engine.name, preset)
