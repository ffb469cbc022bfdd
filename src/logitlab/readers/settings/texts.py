"""Which kind of settings file a text is, and the stanzas in it."""

import re
import shlex
from dataclasses import replace
from typing import Any

from logitlab.engines import ollama, transformers, webui
from logitlab.errors import LogitlabError
from logitlab.readers.settings.documents import document_stanzas, parse_json, parse_yaml, parts
from logitlab.readers.settings.file import LONGEST_TEXT
from logitlab.readers.settings.launch import ini_stanzas, script_stanzas
from logitlab.readers.settings.shell import expand
from logitlab.readers.settings.stanza import Stanza
from logitlab.readers.settings.vocabulary import engine_told_by, is_setting, scalar, snake_case

_INSTRUCTION = re.compile(r"(?im)^[ \t]*(FROM|PARAMETER)[ \t]+(\S+)[ \t]*(.*)")
_SECTION = re.compile(r"(?m)^[ \t]*\[[^\s\]][^\]\n]*\][ \t]*$")
_FLAG = re.compile(r"(?:^|[\s\"'(])[-\u2013\u2014]-?[a-z]")
_YAML_KEY = re.compile(r"(?:- )?[\"']?[\w. -]+[\"']?:(?:\s|$)")
_COLUMNS = re.compile(r"(?m)^[ \t]*(\w+)[ \t]+([^\s=:].*?)[ \t]*$")
# As model cards, logs and Python calls write them. A decimal comma stays in the value, to be refused.
_PAIR = re.compile(
    r"(?i)\b((?:(?:top|min|typical|repeat|repetition|presence|frequency) )?[a-z][\w-]{0,40})[\"'`*]*"
    r"[ \t]*[=:][ \t`*]*([^\s,;)`*]+(?:,\d+)?)"
)


def parse_document(text: str) -> list[Any] | None:
    """The documents of a JSON or YAML text; None for any other."""
    if re.match(r"\{|\[\s*[{\d\]-]", text) and not (_SECTION.match(text) and "=" in text):
        return parse_json(text)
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
    text = "\n".join(text.split("\r\n")).lstrip("\ufeff")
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
    if (stanza := Stanza(_fields(pairs), "settings")).has_settings:
        return [replace(stanza, engine=engine_told_by(stanza.fields), fault=_repeated(pairs))]
    stanza = Stanza(_fields(_COLUMNS.findall(text)), "Ollama parameters", ollama.ENGINE)
    return [stanza] if stanza.has_settings else []


def _fields(pairs: list[tuple[str, str]]) -> dict[str, Any]:
    return {snake_case(key): scalar(value.strip().strip("\"'").removesuffix(".")) for key, value in pairs}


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
    """The launch lines in llama-swap's models and in Docker Compose's services."""
    stanzas = []
    for path, part in parts(document):
        if not isinstance(part, dict) or not (command := part.get("cmd") or part.get("command")):
            continue
        if isinstance(command, list):
            command = shlex.join(str(word) for word in command if not isinstance(word, dict | list))
        if not isinstance(command, str):
            continue
        macros: dict[str, str] = {}
        for holder in (document, part):
            if isinstance(holder, dict) and isinstance(holder.get("macros"), dict):
                given = holder["macros"].items()
                macros |= {
                    str(key): str(text).strip() for key, text in given if not isinstance(text, dict | list)
                }
        for _ in range(2):  # a macro can use others
            command = expand(command, macros)[:LONGEST_TEXT]
        image = part.get("image")
        lines = [line for line in command.splitlines() if not line.lstrip().startswith("#")]
        script = " \\\n".join(line.removesuffix("\\") for line in lines)
        stanzas += script_stanzas(
            f"{image} {script}" if isinstance(image, str) else script, path[-1] if path else ""
        )
    return stanzas
