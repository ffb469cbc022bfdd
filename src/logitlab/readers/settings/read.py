"""Sampler settings from a generation_config.json, a Modelfile, a request body or llama.cpp's flags."""

import json
import math
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from logitlab.core.draws import check_seed
from logitlab.engines import ENGINES
from logitlab.errors import LogitlabError
from logitlab.sampling.catalog import COMMON, SAMPLERS
from logitlab.sampling.engine import NO_ENGINE, Engine
from logitlab.sampling.steps import Step, as_step, make_step

Fields = dict[str, Any]

_ORDERING = ENGINES["llama.cpp"].ordering
LLAMA_STAGES = _ORDERING.stages if _ORDERING else {}
LLAMA_MIN_KEEP = ("top_p", "min_p", "typical_p", "xtc")

_KINDS = "Give a generation_config.json, an Ollama Modelfile, an API request body or llama.cpp's flags"
_NUMBER_FIELDS = {
    engine.names.get(name, name): name
    for engine in map(ENGINES.__getitem__, ("llama.cpp", "vllm", "transformers"))
    for name in engine.order
    if name not in ("logit_bias", "xtc", "dynamic_temperature")
}
# Fields that only one engine has, tried in this order.
_TELLS = {
    "transformers": r"do_sample|transformers_version|_from_model_config|[be]os_token_id"
    r"|max_new_tokens|.*_cutoff",
    "ollama": r"options|num_ctx|num_predict",
    "llama.cpp": r"samplers|n_(predict|probs|keep)|cache_prompt|min_keep|top_n_sigma"
    r"|(repeat|dynatemp|xtc|dry)_.*|mirostat",
    "vllm": r"extra_body|repetition_penalty|min_tokens|prompt_logprobs|(stop|allowed)_token_ids|bad_words",
}
# fmt: off
# Field -> what it turns on, and the value at which it is off.
_UNMODELLED: dict[str, tuple[str, object]] = {
    "mirostat": ("Mirostat", 0), "mirostat_mode": ("Mirostat", 0), "dry_multiplier": ("DRY", 0),
    "adaptive_target": ("adaptive-p", -1), "tfs_z": ("tail-free sampling", 1), "top_a": ("top-a", 0),
    "smoothing_factor": ("quadratic smoothing", 0), "ignore_eos": ("a ban on ending", False),
    "num_beams": ("beam search", 1), "use_beam_search": ("beam search", False),
    "best_of": ("best-of-n", 1), "penalty_alpha": ("contrastive search", 0), "dola_layers": ("DoLa", None),
    "no_repeat_ngram_size": ("an n-gram ban", 0), "encoder_no_repeat_ngram_size": ("an n-gram ban", 0),
    "encoder_repetition_penalty": ("a reward for prompt tokens", 1), "guidance_scale": ("guidance", 1),
    "bad_words": ("banned phrases", None), "bad_words_ids": ("banned phrases", None),
    "allowed_token_ids": ("a list of allowed tokens", None), "watermarking_config": ("a watermark", None),
    "begin_suppress_tokens": ("a ban on first tokens", None), "min_tokens": ("a least length", 0),
    "min_new_tokens": ("a least length", 0), "min_length": ("a least length", 0),
    "exponential_decay_length_penalty": ("a length penalty", None),
    **dict.fromkeys(("grammar", "json_schema", "structured_outputs", "guided_json", "guided_regex",
                     "guided_choice", "guided_grammar", "format"), ("constrained output", "")),
    "response_format": ("constrained output", {"type": "text"}),
}
_STAGE_ALIASES = {"temp": "temperature", "typ": "typ_p", "typical": "typ_p", "typical_p": "typ_p",
                  "nucleus": "top_p"}
# fmt: on
# Numbers that do not shape the distribution, or that belong to a sampler with a note of its own.
_BESIDE_THE_POINT = re.compile(
    r"n|port|seed|timeout|keep_alive|id_slot|main_gpu|length_penalty|(n|num|max|dry|mirostat|adaptive)_.*"
    r"|.*(_id|logprobs|_size)"
)
_INSTRUCTION = re.compile(r"^[ \t]*(FROM|PARAMETER)[ \t]+(\S+)[ \t]*(.*)", re.IGNORECASE | re.MULTILINE)


@dataclass(frozen=True)
class ReadSettings:
    steps: tuple[Step, ...]
    engine: Engine | None = None  # implied by the kind of file
    ordered: bool = False  # the file fixes the order, and `steps` is the whole chain
    seed: int | None = None
    notes: tuple[str, ...] = ()


def read_settings(text: str, name: str) -> ReadSettings:
    try:
        return _interpret(*_parse(text.lstrip("\ufeff").strip(), name))
    except LogitlabError as error:
        raise LogitlabError(error.what, where=name, hint=error.hint) from None


def _parse(text: str, name: str) -> tuple[Fields, Engine | None]:
    if text.startswith("{"):
        fields = _json_fields(text)
        if name.endswith("generation_config.json"):
            return fields, ENGINES["transformers"]
        told = (engine for engine, tell in _TELLS.items() if any(re.fullmatch(tell, key) for key in fields))
        return fields, ENGINES.get(next(told, ""))
    # A template or a system prompt may hold lines that look like instructions.
    if lines := _INSTRUCTION.findall(re.sub(r'""".*?"""', "", text, flags=re.DOTALL)):
        fields = {key.lower(): _scalar(value) for word, key, value in lines if word.upper() == "PARAMETER"}
        return fields, ENGINES["ollama"]
    if re.match(r"--|\S*llama-\w+\s", text):
        return _flag_fields(text), ENGINES["llama.cpp"]
    raise LogitlabError("this is not a settings file", hint=_KINDS)


def _json_fields(text: str) -> Fields:
    try:
        fields: Fields = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise LogitlabError(f"this is not valid JSON ({error})") from None
    for key in ("body", "extra_body", "options"):
        if isinstance(fields.get(key), dict):
            fields |= fields[key]
    return {key: value for key, value in fields.items() if value is not None}


def _scalar(text: str) -> object:
    text = text.strip().strip('"')
    with suppress(ValueError):
        return int(text)
    with suppress(ValueError):
        return float(text)
    return text


def _flag_fields(text: str) -> Fields:
    try:
        words = shlex.split(text.replace("\\\n", " "), comments=True)
    except ValueError as error:
        raise LogitlabError(f"these flags cannot be read ({error})") from None
    named = dict(ENGINES["llama.cpp"].flags) | {"-s": "seed", "-l": "logit_bias"}
    fields: Fields = {}
    for flag, value in zip(words, [*words[1:], "--"], strict=True):
        field = named.get(flag) or (flag[2:].replace("-", "_") if flag.startswith("--") else None)
        if field == "logit_bias":
            if not (bias := re.fullmatch(r"(\d+)([+-].+)", value)):
                raise LogitlabError(f"a bias is written as 15043+1 or 15043-inf, not {value[:40]!r}")
            fields.setdefault(field, []).append([int(bias[1]), bias[2]])
        elif field:
            fields[field] = True if value.startswith("--") else _scalar(value)
    return fields


def _interpret(fields: Fields, engine: Engine | None) -> ReadSettings:
    """Each reader takes its fields out, so that what is left can be named."""
    notes: list[str] = []
    rules = (engine or NO_ENGINE).rules
    steps = {
        name: as_step((name, fields.pop(field)), rules)
        for field, name in _NUMBER_FIELDS.items()
        if field in fields
    }
    if bias := _take_bias(fields, notes):
        steps["logit_bias"] = bias
    _take_llama_options(fields, steps, notes)
    if engine is ENGINES["transformers"]:
        if (do_sample := fields.pop("do_sample", None)) is None:
            notes.append(
                "do_sample is missing, so transformers is greedy unless the call sets do_sample=True"
            )
        elif not do_sample:
            steps = {name: step for name, step in steps.items() if step.sampler.moves_tokens}
            steps["temperature"] = make_step("temperature", 0)
            notes.append("do_sample is false, which is greedy: read as temperature 0 with no cuts")
    elif engine is None and len(steps) > 1:
        notes.append("The request does not tell which engine it is for, so logitlab's own order is used")
    order = fields.pop("samplers", None)
    chain = tuple(steps.values()) if order is None else _in_order(steps, order, notes)
    notes.extend(_leftover_notes(fields))
    seed = None if fields.get("seed") in (None, -1, 2**32 - 1) else check_seed(fields["seed"])  # -1 is random
    if not (chain or notes or engine or seed is not None or fields.keys() & {"model", "messages", "prompt"}):
        raise LogitlabError("it holds no sampler settings", hint=_KINDS)
    return ReadSettings(chain, engine, order is not None, seed, tuple(notes))


def _take_bias(fields: Fields, notes: list[str]) -> Step | None:
    try:
        pairs = [(token, -math.inf) for token in fields.pop("suppress_tokens", ())]
        for key in ("logit_bias", "sequence_bias"):
            given = fields.pop(key, ())
            for token, amount in given.items() if isinstance(given, dict) else given:
                token = token[0] if isinstance(token, list) and len(token) == 1 else token
                if isinstance(token, list) or (isinstance(token, str) and not token.isdecimal()):
                    notes.append(f"The bias on {token!r:.40} is left out: only single token ids are modelled")
                else:
                    pairs.append((token, -math.inf if amount is False else amount))
    except (TypeError, ValueError):
        raise LogitlabError("a bias must pair token ids with amounts") from None
    return make_step("logit_bias", pairs) if pairs else None


def _take_llama_options(fields: Fields, steps: dict[str, Step], notes: list[str]) -> None:
    llama = ENGINES["llama.cpp"]
    threshold = fields.pop("xtc_threshold", 0.1)
    if chance := fields.pop("xtc_probability", 0):
        steps["xtc"] = make_step("xtc", threshold, chance=chance)
    exponent = fields.pop("dynatemp_exponent", 1)
    if spread := fields.pop("dynatemp_range", 0):
        middle = steps.pop("temperature").value if "temperature" in steps else llama.defaults["temperature"]
        steps["dynamic_temperature"] = make_step(
            "dynamic_temperature", middle, range=spread, exponent=exponent
        )
    if (least := fields.pop("min_keep", 0)) not in (0, 1):
        values = {**llama.defaults, **{name: step.value for name, step in steps.items()}}
        for name in (name for name in LLAMA_MIN_KEEP if name in values):
            options = dict(steps[name].options if name in steps else ())
            steps[name] = make_step(name, values[name], **options, min_keep=least)
    window = fields.pop("repeat_last_n", llama.rules.penalty_window)
    penalties = [name for name in steps if LLAMA_STAGES.get(name) == "penalties" and not steps[name].is_off]
    if penalties and window == 0:
        steps.update({name: Step(name, SAMPLERS[name].off) for name in penalties})
        notes.append("repeat_last_n is 0, which turns the penalties off")
    elif penalties and window != llama.rules.penalty_window:
        notes.append(
            f"repeat_last_n is not modelled: penalties see the last {llama.rules.penalty_window} tokens"
        )


def _in_order(steps: dict[str, Step], order: object, notes: list[str]) -> tuple[Step, ...]:
    order = order.split(";") if isinstance(order, str) else order
    if not isinstance(order, list) or not all(isinstance(stage, str) for stage in order):
        raise LogitlabError("samplers must be a list of names")
    stages = [_STAGE_ALIASES.get(name, name) for stage in order if (name := stage.strip().replace("-", "_"))]
    if len(set(stages)) < len(stages):
        notes.append("samplers lists a name twice, and only its first place is modelled")
    llama = ENGINES["llama.cpp"]
    unset = [name for name in COMMON if name != "temperature" or "dynamic_temperature" not in steps]
    known = {name: Step(name, llama.defaults[name], is_default=True) for name in unset} | steps
    chain = [steps["logit_bias"]] if "logit_bias" in steps else []
    for stage in dict.fromkeys(stages):
        chain += [known[name] for name in llama.order if LLAMA_STAGES.get(name) == stage and name in known]
        if stage not in (
            *LLAMA_STAGES.values(),
            "dry",
        ):  # DRY is listed by default, and off without its field
            notes.append(f"samplers lists {stage!r:.40}, which logitlab does not model")
    notes.extend(
        f"{step.sampler.label} is set but not listed in samplers, so it does not run"
        for step in steps.values()
        if step not in chain and not step.is_off
    )
    return tuple(chain)


def _leftover_notes(fields: Fields) -> Iterator[str]:
    unknown = []
    for key, value in fields.items():
        if key in _UNMODELLED:
            what, off = _UNMODELLED[key]
            if value and value != off:
                yield f"{key} turns on {what}, which logitlab does not model"
        elif (type(value) in (int, float) or key.startswith("sampl")) and not _BESIDE_THE_POINT.fullmatch(
            key
        ):
            unknown.append(f"{key!r:.40}")
    if unknown:
        yield f"logitlab does not know {', '.join(unknown[:12])}{', ...' if unknown[12:] else ''}: left out"
