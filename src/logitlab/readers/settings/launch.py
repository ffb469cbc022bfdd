"""Settings in launch lines, scripts and llama-server's INI presets."""

import configparser
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from logitlab.engines import ENGINES, llama_cpp
from logitlab.errors import LogitlabError
from logitlab.readers.settings.documents import document_stanzas, parse_json
from logitlab.readers.settings.shell import commands
from logitlab.readers.settings.stanza import Stanza
from logitlab.readers.settings.vocabulary import UNMODELLED, engine_told_by, is_setting, scalar, snake_case
from logitlab.sampling.engine import Engine, Fields

_LLAMA = llama_cpp.ENGINE
_FLAG = re.compile(r"--?[A-Za-z]")
_MODEL_FLAGS = ("--alias", "-a", "--served-model-name", "-m", "--model", "-hf", "--model-path", "serve")
_ENVIRONMENT = {"LLAMA_ARG_TOP_K": "--top-k"}  # the only sampler that llama.cpp reads from there
_PAIRED_BIAS = re.compile(r"(\d+)([+-].+)")
_TOP = "*"  # the section of an INI file that every other inherits


def script_stanzas(script: str, label: str = "") -> list[Stanza]:
    """A stanza for each command that sets a sampler, or starts an engine on a model."""
    stanzas = []
    for words, variables in commands(script):
        named = (words[at + 1] for flag in _MODEL_FLAGS for at, word in enumerate(words[:-1]) if word == flag)
        model = next(named, "")
        name = label or _file_name(model)
        engine = _program(words)
        inherited = [(flag, variables[key]) for key, flag in _ENVIRONMENT.items() if key in variables]
        stanza = _flag_stanza([*(inherited if engine is _LLAMA else ()), *_flags(words)], engine, "command")
        bodies = [body for word in words if word.startswith("{") for body in _bodies(word)]
        for body in bodies:
            engine_meant = stanza.engine or _addressed(words) or body.engine
            stanza = replace(
                stanza, fields=stanza.fields | body.fields, engine=engine_meant, fault=body.fault
            )
        if not stanza.engine and not bodies and (_FLAG.match(words[0]) or "--temp" in words):
            stanza = replace(stanza, engine=_LLAMA)
        joined = [word for word in words if word.startswith("--") and "=" in word]
        for flag, _, value in (word.partition("=") for word in joined if stanza.engine is _LLAMA):
            if is_setting(_field(flag, _LLAMA)):
                stanza = replace(
                    stanza, fault=f"llama.cpp refuses {flag}={value:.20}: write {flag} {value:.20}"
                )
                break
        if (
            stanza.has_settings
            or stanza.fault
            or (engine and model)
            or (stanza.engine and "seed" in stanza.fields)
        ):
            stanzas.append(replace(stanza, label=name))
    return stanzas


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
            fields |= {field: {}, **next((body.fields for body in _bodies(value)), {})}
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
            stanza for body in parse_json(word) for stanza in document_stanzas(body) if stanza.has_settings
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
