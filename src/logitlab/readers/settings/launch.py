"""Settings in launch lines, scripts and llama-server's INI presets."""

import configparser
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import pairwise

from logitlab.engines import ENGINES, llama_cpp
from logitlab.errors import LogitlabError
from logitlab.readers.settings.documents import document_stanzas, json_or_dict, stray_fault
from logitlab.readers.settings.shell import code_of, commands, is_variable
from logitlab.readers.settings.stanza import Stanza
from logitlab.readers.settings.vocabulary import UNMODELLED, engine_told_by, is_setting, scalar, snake_case
from logitlab.sampling.engine import Engine, Fields

_LLAMA = llama_cpp.ENGINE
_FLAG = re.compile(r"--?[A-Za-z]")
_MODEL_FLAGS = ("--alias", "-a", "--served-model-name", "-m", "--model", "-hf", "--model-path", "serve")
_ENVIRONMENT = {"LLAMA_ARG_TOP_K": "--top-k"}  # the only sampler that llama.cpp reads from there
# These configure a draft model or the network, where a top_k counts guesses or experts.
_OF_A_MODEL = re.compile(r"--(speculative[-_]config|hf[-_]overrides|json[-_]model[-_]override[-_]args)\b")
_PAIRED_BIAS = re.compile(r"(\d+)([+-].+)")
_FLAG_WITH_NUMBER = re.compile(r"(--[\w-]{1,40})[\s\"'=][\s\"',]*-?\.?\d")
_TOP = "*"  # the section of an INI file that every other inherits


def script_stanzas(script: str, label: str = "") -> list[Stanza]:
    """A stanza for each command that sets a sampler, or starts an engine on a model."""
    stanzas = []
    for words, variables in commands(script):
        named = (words[at + 1] for flag in _MODEL_FLAGS for at, word in enumerate(words[:-1]) if word == flag)
        model, program = next(named, ""), _program(words)
        stanza = _request_stanza(words, program) or _command_stanza(words, variables, program)
        is_launch = program and (model or stanza.notes)
        if stanza.has_settings or stanza.fault or is_launch or (stanza.engine and "seed" in stanza.fields):
            stanzas.append(replace(stanza, label=label or _file_name(model)))
    # A script can pass a flag in more ways than are followed here, and a default must not take its place.
    read = {field for stanza in stanzas for field in stanza.fields}
    for flag in _FLAG_WITH_NUMBER.findall(code_of(script)):
        if is_setting(field := _field(flag, _LLAMA)) and field not in read:
            fault = f"it holds {flag}, but no command plainly gets it: give the launch line by itself"
            return [Stanza({}, "command", label=label, fault=fault)]
    return stanzas


def _request_stanza(words: list[str], program: Engine | None) -> Stanza | None:
    """The body that a command such as curl sends."""
    bodies = (body for word in words if word.startswith("{") for body in _bodies(word))
    if program or not any(_file_name(word).startswith("curl") for word in words):
        return None
    if not (body := next(bodies, None)):
        return None
    engine = _addressed(words) or body.engine
    route = engine and engine.server and engine.server.native
    if _addressed(words) and engine and route and route.nest and route.nest not in body.fields:
        body = replace(body, fault=body.fault or stray_fault(engine, route.nest, body.fields))
    return replace(body, kind="request", engine=engine)


def _command_stanza(words: list[str], variables: dict[str, str], program: Engine | None) -> Stanza:
    variables = variables | dict(word.partition("=")[::2] for word in words)  # as after docker's -e
    inherited = [(flag, variables[key]) for key, flag in _ENVIRONMENT.items() if key in variables]
    stanza = _flag_stanza([*(inherited if program is _LLAMA else ()), *_flags(words)], program, "command")
    if not stanza.engine and (_FLAG.match(words[0]) or "--temp" in words):
        stanza = replace(stanza, engine=_LLAMA)
    for word in words if stanza.engine is _LLAMA else ():
        flag, equals, value = word.partition("=")
        right = f"--{flag.lstrip('-')}"
        if _FLAG.match(flag) and (equals or flag != right) and is_setting(_field(right, _LLAMA)):
            return replace(stanza, fault=f"llama.cpp refuses {word:.40}: write {right} {value:.20}".strip())
    notes = [
        f"The file does not settle {word:.40}, so any flags in it are left out"
        for before, word in pairwise(words)
        if is_variable(word) and not _FLAG.match(before)
    ]
    return replace(stanza, notes=tuple(notes))


def ini_stanzas(text: str) -> list[Stanza]:
    parser = configparser.ConfigParser(
        default_section=_TOP, interpolation=None, strict=False, allow_no_value=True,
        inline_comment_prefixes=(" #", " ;", "#", ";"),
    )  # fmt: skip
    try:
        # An indented line would be taken as more of the value above it.
        parser.read_string("\n".join([f"[{_TOP}]", *map(str.strip, text.splitlines())]))
    except configparser.Error as error:
        raise LogitlabError(f"this is not a valid INI file ({error.message.splitlines()[0]})") from None
    stanzas = []
    for name in parser.sections() or [_TOP]:
        section = {key.removeprefix("llama_arg_"): value for key, value in parser[name].items()}
        is_llama = name != _TOP and any(key in ("model", "m", "hf", "temp") or "-" in key for key in section)
        pairs = [(f"--{key}", (value or "true").strip("\"'")) for key, value in section.items()]
        stanza = _flag_stanza(pairs, _LLAMA if is_llama or "temp" in section else None, "INI preset")
        if stanza.has_settings or section.keys() & {"model", "m", "hf"}:
            stanzas.append(replace(stanza, label=name))
    return stanzas


def _flags(words: list[str]) -> Iterator[tuple[str, str]]:
    for word, following in zip(words, [*words[1:], "--end"], strict=True):
        if not _FLAG.match(word):
            continue
        flag, equals, value = word.partition("=")
        yield flag, value if equals else "true" if _FLAG.match(following) else following


def _flag_stanza(flags: Iterable[tuple[str, str]], engine: Engine | None, kind: str) -> Stanza:
    fields: Fields = {}
    fault = ""
    for flag, value in flags:
        if _OF_A_MODEL.match(flag):
            continue
        field = _field(flag, engine or _LLAMA)
        if field == "logit_bias":
            if bias := _PAIRED_BIAS.fullmatch(value):
                fields.setdefault(field, []).append([bias[1], bias[2]])
            else:
                fault = f"a bias is written as 15043+1 or 15043-inf, not {value[:40]!r}"
        elif field == "dry_sequence_breakers":
            earlier = fields.get(field, [])
            fields[field] = [] if value == "none" else [*earlier, value.replace("\\n", "\n")]
        elif field == "sampling_seq":
            fields["samplers"] = [llama_cpp.STAGE_LETTERS.get(letter, letter) for letter in value]
        elif value.startswith("{") and field not in UNMODELLED:
            body = next(iter(_bodies(value)), Stanza({}, kind))
            fields |= {field: {}, **body.fields}
            fault = fault or body.fault
        elif field:
            fields[field] = scalar(value)
    return Stanza(fields, kind, engine or engine_told_by(fields), fault=fault)


def _field(flag: str, engine: Engine) -> str:
    # vLLM also takes a nested key after a dot, as in --override-generation-config.top_k.
    name = snake_case(flag[2:].rpartition(".")[2]) if flag.startswith("--") else ""
    return engine.flags.get(flag.replace("_", "-"), name)


def _bodies(word: str) -> list[Stanza]:
    """The settings in a word that holds JSON, such as curl's data."""
    try:
        return [
            stanza for body in json_or_dict(word) for stanza in document_stanzas(body) if stanza.has_settings
        ]
    except LogitlabError as error:
        if any(is_setting(snake_case(key)) for key in re.findall(r"\w+", word)):
            return [Stanza({}, "command", fault=f"in its data, {error.what}")]
        return []


def _program(words: list[str]) -> Engine | None:
    for word in words:
        name = re.sub(r"\.(exe|py)$", "", _file_name(word).lower())
        for engine in ENGINES.values():
            if engine.programs and re.fullmatch(engine.programs, name):
                return engine
    return None


def _addressed(words: list[str]) -> Engine | None:
    """The engine whose own endpoint a request goes to."""
    for engine in ENGINES.values():
        route = engine.server and engine.server.native
        if route and any(re.fullmatch(rf"(\w+://)?[^/]+{route.path}", word) for word in words):
            return engine
    return None


def _file_name(path: str) -> str:
    return re.split(r"[/\\]", path)[-1]
