"""Settings in JSON and YAML: presets, request bodies and replies, however they are nested."""

import ast
import json
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from logitlab.engines import koboldcpp, llama_cpp, webui
from logitlab.errors import LogitlabError
from logitlab.readers.settings.file import LONGEST_TEXT
from logitlab.readers.settings.stanza import Stanza
from logitlab.readers.settings.vocabulary import (
    UNMODELLED,
    engine_told_by,
    is_setting,
    scalar,
    snake_case,
)
from logitlab.sampling.engine import Engine, Fields

MOST_PARTS = 20_000
DEEPEST = 12
# fmt: off
# Objects that hold part of their parent's settings.
_NESTS = ("body", "extra_body", "options", "parameters", "params", "default_generation_settings",
          "generation_settings", "generation_config", "sampling_params", "inference_params",
          "inference_config", "override_generation_config", "model_kwargs", "gendefaults")
# What a model reads or writes, which may speak of temperatures too.
_CONTENT = ("messages", "contents", "tools", "functions", "choices", "completion_probabilities")
# fmt: on
_STUDIO = "llm.prediction."


def json_or_dict(text: str) -> list[Any]:
    """Its documents, of which a log has one a line. A dict copied from Python is read too."""
    documents: list[Any] = []
    at, decoder = 0, json.JSONDecoder()
    try:
        while at < len(text) and len(documents) < MOST_PARTS:
            document, at = decoder.raw_decode(text, at)
            documents.append(document)
            while at < len(text) and text[at].isspace():
                at += 1
    except (ValueError, RecursionError) as error:
        try:
            return [ast.literal_eval(text[:LONGEST_TEXT])]
        except (ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
            raise LogitlabError(f"this is not valid JSON ({error})") from None
    return documents


def parse_yaml(text: str) -> Any:
    import yaml

    try:
        return yaml.safe_load(text)
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise LogitlabError(f"this is not valid YAML ({' '.join(str(error).split())[:160]})") from None


def parts(document: Any) -> Iterator[tuple[tuple[str, ...], Any]]:
    """Each list and object with the keys that lead to it, outermost first."""
    waiting: list[tuple[tuple[str, ...], Any]] = [((), document)]
    seen = set()  # YAML can name one part many times over, or inside itself
    for path, part in waiting:
        if not isinstance(part, dict | list) or id(part) in seen:
            continue
        if len(path) > DEEPEST or len(waiting) > MOST_PARTS:
            raise LogitlabError(
                "it is too large or too deeply nested for settings", hint="Save only that part"
            )
        seen.add(id(part))
        yield path, part
        children = part.items() if isinstance(part, dict) else enumerate(part, 1)
        waiting += [
            ((*path, str(key)), child)
            for key, child in children
            if isinstance(child, dict | list) and key not in _CONTENT and key not in UNMODELLED
        ]


def document_stanzas(document: Any) -> list[Stanza]:
    """A stanza for each object that sets a sampler; failing that, one for the whole."""
    if studio := _studio_fields(document):
        return [Stanza(studio, "LM Studio preset", llama_cpp.ENGINE)]
    if isinstance(document, list) and all(isinstance(item, dict) and len(item) == 1 for item in document):
        merged = {key: value for item in document for key, value in item.items()}
        document = merged if len(merged) == len(document) > 0 else document  # a list with a setting a bullet
    stanzas = []
    for path, part in parts(document):
        if isinstance(part, dict) and not (path and _belongs_to_parent(snake_case(path[-1]), path)):
            name = part.get("name") or part.get("title") or part.get("custom_id") or ".".join(path)
            stanzas.append(replace(_stanza(part), label=name if isinstance(name, str) else ""))
    found = [stanza for stanza in stanzas if stanza.has_settings or stanza.fault]
    return found or (stanzas[:1] if isinstance(document, dict) else [])


def _belongs_to_parent(key: str, path: tuple[str, ...]) -> bool:
    return key in _NESTS or is_setting(key) or any(snake_case(each).endswith("_bias") for each in path)


def _stanza(part: dict[Any, Any]) -> Stanza:
    fields = flattened(part)
    if any(isinstance(value, dict) and "override" in value for value in part.values()):
        if fields.get("adaptive_target") == 1:  # TabbyAPI alone takes 1 to mean off
            del fields["adaptive_target"]
        return Stanza(fields, "TabbyAPI preset")
    if "inference_params" in fields:
        return Stanza(fields, "LM Studio preset", llama_cpp.ENGINE)
    if "temp" in fields and fields.keys() & {"rep_pen", "min_temp", "sampler_order"}:
        meant = koboldcpp.ENGINE if "typical" in fields else webui.ENGINE  # unless it holds an order
        return Stanza(fields, "SillyTavern preset", meant, completes_order=True)
    if {"inputs", "parameters"} <= fields.keys():
        fields.pop("do_sample", None)  # TGI samples whenever a sampler is set
        return Stanza(fields, "TGI request")
    engine = engine_told_by(fields)
    route = engine and engine.server and engine.server.native
    if engine and route and route.nest and isinstance(nest := part.get(route.nest), dict):
        beside = {str(key): value for key, value in part.items() if key not in nest and value is not None}
        return Stanza(fields, "request", engine, fault=stray_fault(engine, route.nest, beside))
    return Stanza(
        fields, "request" if fields.keys() & {"messages", "prompt", "contents"} else "settings", engine
    )


def stray_fault(engine: Engine, nest: str, beside: Fields) -> str:
    """The server would ignore these fields, so neither their value nor its default is surely meant."""
    strays = ", ".join(filter(is_setting, beside))
    return strays and f"{engine.title} ignores {strays} outside {nest}: move it into {nest}"


def flattened(part: dict[Any, Any], depth: int = DEEPEST) -> Fields:
    fields: Fields = {}
    nested: Fields = {}
    for written, value in part.items():
        key = snake_case(written)
        if isinstance(value, dict) and "override" in value:
            value = value["override"]
        if key == "gendefaults" and isinstance(value, str) and value:  # KoboldCpp's .kcpps quotes its JSON
            value = json_or_dict(value)[0]
        if key in _NESTS and isinstance(value, dict) and depth and value is not part:
            # Each nest leaves less depth for the next, which bounds the work on YAML that repeats itself.
            depth -= 1
            nested |= flattened(value, depth // 2 + 1 if depth > 1 else 0)
        if isinstance(value, dict) and is_setting(key) and not key.endswith("_bias"):
            value = value.get("value", "an object")
        elif isinstance(value, list) and is_setting(key) and not all(map(_is_shallow, value)):
            value = "a nested list"  # YAML can nest so much that the refusal could never print it
        if (value := scalar(value)) is not None:
            fields[key] = value
    return fields | nested


def _is_shallow(item: Any) -> bool:
    """The deepest that a setting goes is transformers' [[[token], amount], ...]."""
    inner = item.values() if isinstance(item, dict) else item if isinstance(item, list) else ()
    leaves = (leaf for each in inner for leaf in (each if isinstance(each, list) else [each]))
    return not any(isinstance(leaf, dict | list) for leaf in leaves)


def _studio_fields(document: Any) -> Fields:
    fields: Fields = {}
    for _, part in parts(document):
        if isinstance(part, dict) and str(part.get("key")).startswith(_STUDIO):
            key, value = snake_case(part["key"].rpartition(".")[2]), part.get("value")
            if isinstance(value, dict) and "checked" in value:
                value = value.get("value") if value["checked"] else "off"
            if key == "mirostat_sampling" and isinstance(value, dict):
                names = {
                    "version": "mirostat",
                    "targetEntropy": "mirostat_tau",
                    "learningRate": "mirostat_eta",
                }
                fields |= {names[name]: value[name] for name in names if name in value}
            elif key == "structured" and isinstance(value, dict):
                fields["json_schema"] = value.get("type") not in (None, "none")
            elif value != "off" or (is_setting(key) and key != "logit_bias"):
                fields[key] = scalar(value)
    return fields
