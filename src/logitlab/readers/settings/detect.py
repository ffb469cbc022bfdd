"""Whether a text holds settings or a model's values."""

import re
from typing import Any

from logitlab.errors import LogitlabError
from logitlab.readers.settings.documents import parts
from logitlab.readers.settings.stanza import Stanza
from logitlab.readers.settings.texts import parse_document, stanzas_in
from logitlab.readers.settings.vocabulary import is_setting, snake_case

_VALUES = re.compile(r"logits|logprobs|probs|probabilities|scores|logitlab-")
_PRINTED_VALUE = re.compile(r"\b(?:(?:log)?prob|logits?|tensor|array)\W{1,6}\d")
_ROW = re.compile(r"(?m)^(?:(\S+)[,;]|[| ]*(\w+)[ \t|]+)-?\d*\.\d+[%|\s]*$")  # a token and its value
_REQUEST_KEY = re.compile(r"n|seed|stream|(n|num|max)_\w+|\w+_id")
_NOT_VALUES = {"timings", "usage", "lora", "tensor_split", "extensions"}
# A token can be called "temperature" or "typical", but a list of likely tokens holds few such names.
SURELY_SETTINGS = 4


def reads_as_settings(text: str) -> bool:
    """False for anything that also holds logits, such as a reply that repeats its settings."""
    rows = [names for names in _ROW.findall(text) if not is_setting(snake_case("".join(names)))]
    if len(rows) > 1 or _PRINTED_VALUE.search(text):
        return False
    try:
        documents = parse_document(text.lstrip("\ufeff").strip()) or []
        return not any(map(_holds_values, documents)) and any(map(_is_mostly_settings, stanzas_in(text, "")))
    except LogitlabError:
        # A broken settings file is better refused as one than as logits.
        return bool(re.search(r"--temp\b|top[-_]p\W+[\d.]", text)) and not re.search(
            r"logit|prob|token\W", text
        )


def _holds_values(document: Any) -> bool:
    for path, part in parts(document):
        keys = [snake_case(key) for key in path]
        if any((is_setting(key) and key != "top_k") or key in _NOT_VALUES for key in keys):
            continue
        if isinstance(part, list):
            if any(isinstance(item, float) for item in part):
                return True
        elif part.get("format") == "logitlab-experiment" or _is_table(part, bool(path)):
            return True
    return False


def _is_table(part: dict[Any, Any], is_nested: bool) -> bool:
    filled = [str(key) for key, value in part.items() if value and isinstance(value, dict | list)]
    if any(_VALUES.search(key) for key in filled) or "choices" in filled:
        return True
    if "token" in part and any(isinstance(value, float) for value in part.values()):
        return True
    # A whole number under a name such as n_ctx or nCtx is a program's option.
    numbers = [
        key
        for key, value in part.items()
        if type(value) is float or (type(value) is int and "_" not in snake_case(key))
    ]
    is_all_numbers = is_nested and len(numbers) == len(part) > 1
    return is_all_numbers and not any(is_setting(snake_case(key)) for key in numbers)


def _is_mostly_settings(stanza: Stanza) -> bool:
    if stanza.kind in ("command", "INI preset", "LM Studio preset") or "gendefaults" in stanza.fields:
        return True
    if stanza.kind == "Modelfile" and stanza.has_settings:
        return True
    if stanza.kind == "request":
        return stanza.has_settings or bool(stanza.fault)
    known = [key for key in stanza.fields if is_setting(key)]
    others = [
        key
        for key, value in stanza.fields.items()
        if type(value) in (int, float) and key not in known and not _REQUEST_KEY.fullmatch(key)
    ]
    is_telling = any("_" in key for key in known) or len(known) == 1
    return len(known) >= SURELY_SETTINGS or (is_telling and len(known) > 2 * len(others))
