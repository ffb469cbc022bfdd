"""Which kind of settings file a text is, and the stanzas in it."""

import re
import shlex
from dataclasses import replace
from typing import Any

from logitlab.engines import ollama, transformers, webui
from logitlab.errors import LogitlabError
from logitlab.readers.settings.documents import document_stanzas, flattened, json_or_dict, parse_yaml, parts
from logitlab.readers.settings.file import LONGEST_TEXT
from logitlab.readers.settings.launch import ini_stanzas, script_stanzas
from logitlab.readers.settings.shell import code_of, expand
from logitlab.readers.settings.stanza import Stanza
from logitlab.readers.settings.vocabulary import engine_told_by, is_setting, scalar, snake_case
from logitlab.sampling.engine import Fields

_COMMAND_KEYS = ("entrypoint", "cmd", "command", "args")
_INSTRUCTION = re.compile(r"(?im)^[ \t]*(?:/set )?(FROM|PARAMETER)[ \t]+(\S+)[ \t]*(.*)")
_SECTION = re.compile(r"(?m)^[ \t]*\[[^\s\]][^\]\n]*\][ \t]*$")
_FLAG = re.compile(r"(?:^|[\s\"'(])[-\u2013\u2014]-?[a-z]")
_YAML_KEY = re.compile(r"(?:- )?[\"']?[\w. -]+[\"']?:(?:\s|$)")
_COLUMNS = re.compile(r"(?m)^[ \t]*(\w+)[ \t]+([^\s=:].*?)[ \t]*$")
# As model cards, logs and Python calls write them. A decimal comma stays in the value, to be refused.
_KEY = r"(?i)\b((?:[a-z]{1,20}\.? ){0,2}?[a-z][\w-]{0,40})[\"'`*]*"
_MARK = r"[ \t]*[=:|][ \t`*]*"
_VALUE = r"(?=([^\s,;)}`*|]{1,200}(?:,\d+)?))"  # looked at but not consumed, since it may hold the next key
_PAIR = re.compile(_KEY + _MARK + _VALUE)
_PROSE_PAIR = re.compile(_KEY + r" (?:of |to |at |is )?[`*]*(?=-?\.?\d)" + _VALUE)  # "temperature of 0.6"


def parse_document(text: str) -> list[Any] | None:
    """The documents of a JSON or YAML text; None for any other."""
    if re.match(r"\{|\[\s*[{\d\]-]", text) and not (_SECTION.match(text) and "=" in text):
        return json_or_dict(text)
    if len(text) > LONGEST_TEXT:
        raise LogitlabError(f"settings that are not JSON are limited to {LONGEST_TEXT // 1000} kB")
    lines = (line for line in map(str.strip, text.splitlines()) if line and not line.startswith(("#", "---")))
    first = next(lines, "")
    if _YAML_KEY.match(first) and not re.search(
        r":.*, *[\w -]+[:=]", first.partition("{")[0].partition("#")[0]
    ):
        return [parse_yaml(text)]
    return None


def stanzas_in(text: str, name: str) -> list[Stanza]:
    text = re.sub(r"\r\n?", "\n", text).lstrip("\ufeff")
    text = re.sub(r"\A\s*```\w*\n|\n```\s*\Z", "", text)  # pasted from a chat or a README
    if (documents := parse_document(text.strip() if text.lstrip()[:1] in "{[" else text)) is not None:
        return [stanza for document in documents for stanza in _structured(document, name)]
    # A template or a system prompt may hold lines that look like instructions.
    lines = _INSTRUCTION.findall(re.sub(r'""".*?"""', "", text, flags=re.DOTALL))
    given = [(key, value) for word, key, value in lines if word.upper() == "PARAMETER"]
    if given or (lines and not _FLAG.search(text) and not re.search(r"(?m)^from \S+ import", text)):
        return [Stanza(_fields(given), "Modelfile", ollama.ENGINE)]
    if _SECTION.search(text) and (stanzas := ini_stanzas(text)):
        return stanzas
    if _FLAG.search(text) and (stanzas := script_stanzas(text)):
        return stanzas
    text = re.sub(r"(?m)(^|\s)#.*", "", text)
    pairs = _PAIR.findall(text)
    if Stanza(_fields(pairs), "settings").has_settings:
        pairs += _PROSE_PAIR.findall(text)
        stanza = Stanza(_fields(pairs), "settings")
        return [replace(stanza, engine=engine_told_by(stanza.fields), fault=_repeated(pairs))]
    stanza = Stanza(_fields(_COLUMNS.findall(text)), "Ollama parameters", ollama.ENGINE)
    return [stanza] if stanza.has_settings else []


def _fields(pairs: list[tuple[str, str]]) -> dict[str, Any]:
    return {_key(words): scalar(value.strip().strip("\"'").removesuffix(".")) for words, value in pairs}


def _key(words: str) -> str:
    """The setting that the words end with, as in "and DRY Multiplier", or else the last word."""
    split = words.split()
    keys = [snake_case(" ".join(split[at:])) for at in range(len(split))]
    return next(filter(is_setting, keys), keys[-1])


def _repeated(pairs: list[tuple[str, str]]) -> str:
    """Loose text has no sections, so a key with two values shows that it holds two sets of settings."""
    first: dict[str, object] = {}
    for pair in pairs:
        ((key, value),) = _fields([pair]).items()
        if is_setting(key) and first.setdefault(key, value) != value:
            return f"it gives {key} as both {first[key]!s:.20} and {value!s:.20}: keep one set of settings"
    return ""


def _structured(document: Any, name: str) -> list[Stanza]:
    if launched := _commands(document):
        return launched
    stanzas = document_stanzas(document)
    if name.endswith("generation_config.json"):
        return [replace(stanza, kind="generation config", engine=transformers.ENGINE) for stanza in stanzas]
    only = stanzas[0] if len(stanzas) == 1 and stanzas[0].kind == "settings" else None
    # A web UI preset lists only what differs from off, so its keys are often any engine's.
    is_preset = only and not only.label and (only.engine is webui.ENGINE or all(map(is_setting, only.fields)))
    if only and is_preset and name.endswith((".yaml", ".yml")):
        return [replace(only, kind="web UI preset", engine=webui.ENGINE)]
    return stanzas


def _commands(document: Any) -> list[Stanza]:
    """The launch lines in llama-swap's models, Docker Compose's services and Kubernetes' containers."""
    stanzas = []
    for path, part in parts(document):
        if not isinstance(part, dict) or not any(part.get(key) for key in _COMMAND_KEYS):
            continue
        variables = part.get("environment") or part.get("env")
        if isinstance(variables, dict):
            variables = [f"{key}={value}" for key, value in _texts(variables).items()]
        pieces = (variables, part.get("image"), *map(part.get, _COMMAND_KEYS))
        command = "\n".join(map(_as_script, pieces))
        macros = _texts(_inner(document, "macros")) | _texts(_inner(part, "macros"))
        for _ in range(2):  # a macro can use others
            command = expand(command, macros)[:LONGEST_TEXT]
        script = " ".join(line.removesuffix("\\") for line in code_of(command).splitlines())
        for stanza in script_stanzas(script, path[-1] if path else ""):
            stanzas += _filtered(stanza, _inner(part, "filters"))
    return stanzas


def _filtered(stanza: Stanza, filters: Fields) -> list[Stanza]:
    """llama-swap's filters set fields in each request, over the flags. Each ID is a variant of the model."""
    by_id = _inner(filters, "setParamsByID")
    variants: dict[str, Fields] = {stanza.label: {}}
    for name in by_id:
        variants[expand(str(name), {"MODEL_ID": stanza.label})] = flattened(_inner(by_id, name))
    shared = stanza.fields | flattened(_inner(filters, "setParams"))
    return [replace(stanza, label=label, fields=shared | own) for label, own in variants.items()]


def _as_script(piece: Any) -> str:
    if isinstance(piece, list):
        return shlex.join(_texts(dict(enumerate(piece))).values())
    return piece if isinstance(piece, str) else ""


def _inner(holder: Any, key: Any) -> dict[Any, Any]:
    inner = holder.get(key) if isinstance(holder, dict) else None
    return inner if isinstance(inner, dict) else {}


def _texts(given: dict[Any, Any]) -> dict[str, str]:
    return {str(key): str(text).strip() for key, text in given.items() if not isinstance(text, dict | list)}
