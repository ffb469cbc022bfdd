"""The saved experiment: versioned, self-contained JSON. docs/saving.md describes it."""

import base64
import json
import math
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from logitlab.core.draws import DRAWS, check_draws, check_seed
from logitlab.engines import engine_named
from logitlab.errors import LogitlabError
from logitlab.experiment import edits
from logitlab.experiment.state import Experiment, FixedCounts, Pin, Saved
from logitlab.experiment.table import Edits
from logitlab.sampling.settings import Settings
from logitlab.sampling.steps import Step, make_step
from logitlab.storage import limits
from logitlab.storage.files import write_atomic
from logitlab.storage.records import DAMAGE, Vocabulary, indices_in, position_record, read_position, typed
from logitlab.text.source import Source

FORMAT = "logitlab-experiment"
VERSION = 1
READABLE_LOGITS = 4096  # longer rows are stored as base64, which is exact and a quarter of the size
_NONE = type(None)


def save_experiment(
    experiment: Experiment, path: Path | str, screen: Mapping[str, Any] | None = None
) -> None:
    data = json.dumps(
        _record(experiment, screen or {}), allow_nan=False, indent=None if _is_large(experiment) else 1
    ).encode()
    if len(data) > limits.MAX_BYTES:
        raise LogitlabError(
            f"this experiment would take {len(data) >> 20:,} MB, which is more than logitlab opens",
            hint="Step back to shorten the text",
        )
    write_atomic(Path(path), data + b"\n")


def _is_large(experiment: Experiment) -> bool:
    return sum(len(position.tokens) for position in experiment.source.positions) > READABLE_LOGITS


def _record(experiment: Experiment, screen: Mapping[str, Any]) -> dict[str, Any]:
    pin, outside, audit = experiment.pin, experiment.counts, experiment.audit
    record = {
        "format": FORMAT,
        "version": VERSION,
        **{key: getattr(experiment, key) for key in ("position", "history", "draws", "batch", "rng")},
        "seed": str(experiment.seed),  # as text, since JSON tools round long integers
        "settings": _settings_record(experiment.settings),
        "edits": _edits_record(experiment.edits),
        "pin": pin and {"settings": _settings_record(pin.settings), "edits": _edits_record(pin.edits)},
        "counts": outside
        and {"label": outside.label, "position": outside.position, "counts": outside.counts.tolist()},
        "audit": None,
        "screen": {
            **screen,
            "sweep_over": experiment.sweep.over,
            "sweep_values": list(map(_number, experiment.sweep.values)),
        },
        "source": _source_record(experiment.source),
    }
    if audit:
        from logitlab.audit import audit_record

        asked = {"settings": _settings_record(audit.settings), "counts": audit.counts.tolist()}
        record["audit"] = asked | {"findings": audit_record(audit)}
    return record


def _number(value: float) -> float | str:
    """JSON has no infinity, so it is the text "inf" or "-inf"."""
    return value if math.isfinite(value) else str(value)


def _settings_record(settings: Settings) -> dict[str, Any]:
    chain = [
        {
            "name": step.name,
            "value": [(i, _number(amount)) for i, amount in step.value]
            if step.name == "logit_bias"
            else _number(step.value),
            "options": dict(step.options),
            "bypassed": step.bypassed,
            "default": step.is_default,
        }
        for step in settings.chain
    ]
    return {"engine": settings.engine.name, "chain": chain}


def _edits_record(by_position: Mapping[int, Edits]) -> dict[int, Any]:
    return {
        at: {
            "logits": {index: _number(logit) for index, logit in each.logits.items()},
            "names": dict(each.names),
            "added": each.added,
            "banned": sorted(each.banned),
            "deleted": sorted(each.deleted),
        }
        for at, each in by_position.items()
    }


def _source_record(source: Source) -> dict[str, Any]:
    vocabularies = {id(position.tokens): Vocabulary.of(position) for position in source.positions}
    numbers = {key: number for number, key in enumerate(vocabularies)}
    return {
        **{key: getattr(source, key) for key in ("name", "reading", "notes", "processed")},
        "vocabularies": [vocabulary.record() for vocabulary in vocabularies.values()],
        "positions": [
            position_record(each)
            | {"vocabulary": numbers[id(each.tokens)], "logits": _logits_record(each.logits)}
            for each in source.positions
        ],
    }


def _logits_record(logits: NDArray[np.floating[Any]]) -> object:
    if len(logits) <= READABLE_LOGITS:
        return list(map(_number, logits.tolist()))
    kind = "<f4" if logits.itemsize == 4 else "<f8"
    return {"type": kind, "base64": base64.b64encode(logits.astype(kind).tobytes()).decode()}


def read_experiment(text: str, name: str) -> Saved:
    try:
        record = json.loads(text)
        if (version := typed(record, "version", int)) > VERSION:
            raise LogitlabError(
                f"this experiment has format version {version}, and this logitlab reads up to {VERSION}",
                hint="Upgrade logitlab",
            )
        return _experiment(record)
    except LogitlabError as error:
        raise LogitlabError(error.what, where=name, hint=error.hint) from None
    except DAMAGE as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else str(error)[:120]
        raise LogitlabError(
            f"this experiment is damaged ({cause})", where=name, hint="Copy it again"
        ) from None


def _experiment(record: dict[str, Any]) -> Saved:
    source, pin = _source(record["source"]), record["pin"]
    (position,) = indices_in([record["position"]], len(source.positions))
    experiment = Experiment(
        source,
        position,
        _edits(record["edits"], source),
        _settings(record["settings"]),
        draws=check_draws(record["draws"], record["rng"]),
        batch=check_draws(record["batch"]),
        seed=check_seed(record["seed"]),
        rng=record["rng"],
        pin=None if pin is None else Pin(_settings(pin["settings"]), _edits(pin["edits"], source)),
    )
    if record["history"] is not None:
        experiment = replace(experiment, history=indices_in(record["history"], experiment.table.size))
    if (counts := record["counts"]) is not None:
        (at,) = indices_in([counts["position"]], len(source.positions))
        size = replace(experiment, position=at).table.size
        experiment = replace(
            experiment, counts=FixedCounts(typed(counts, "label", str), _counts(counts, size), at)
        )
    if (audit := record["audit"]) is not None:
        from logitlab.audit import audit_from_record

        asked = _settings(audit["settings"]), _counts(audit, len(source.positions[0].tokens))
        experiment = replace(
            experiment, audit=audit_from_record(audit["findings"], source.positions[0], *asked)
        )
    screen = {**record["screen"]}
    sweep = f"{screen.pop('sweep_over')}={','.join(map(str, screen.pop('sweep_values')))}"
    if "info_sides" in screen:
        screen["options"] = {key: screen.pop(key) for key in ("info_sides", "compare_sides")}
    return Saved(edits.checked(edits.set_sweep(experiment, sweep)), screen)


def _source(record: dict[str, Any]) -> Source:
    vocabularies = [Vocabulary.from_record(each) for each in record["vocabularies"]]
    positions = tuple(
        read_position(each, _logits(each["logits"]), vocabularies[each["vocabulary"]])
        for each in record["positions"]
    )
    notes = tuple(map(str, typed(record, "notes", list)))
    return Source(
        typed(record, "name", str),
        positions,
        typed(record, "reading", str),
        notes,
        typed(record, "processed", bool),
    )


def _logits(record: Any) -> NDArray[np.floating[Any]]:
    if isinstance(record, list):
        return np.array(list(map(float, record)))
    kind = {"<f4": "<f4", "<f8": "<f8"}[record["type"]]  # any other type is damage
    return np.frombuffer(base64.b64decode(record["base64"], validate=True), kind)


def _settings(record: dict[str, Any]) -> Settings:
    chain: dict[str, Step] = {}
    for each in record["chain"]:
        step = make_step(each["name"], each["value"], **each["options"])
        chain[step.name] = replace(
            step, bypassed=typed(each, "bypassed", bool), is_default=typed(each, "default", bool)
        )
    return Settings(tuple(chain.values()), engine_named(record["engine"]))


def _edits(record: dict[str, Any], source: Source) -> dict[int, Edits]:
    found = {}
    for at, each in zip(
        indices_in(list(map(int, record)), len(source.positions)), record.values(), strict=True
    ):
        logits = {int(index): edits.LOGIT.check(logit, "a logit") for index, logit in each["logits"].items()}
        names = {int(index): typed(each["names"], index, str) for index in each["names"]}
        first_added, (added,) = len(source.positions[at].tokens), indices_in([each["added"]], len(names) + 1)
        size = first_added + added
        if not set(range(first_added, size)) <= set(indices_in(list(logits), size)) & set(
            indices_in(list(names), size)
        ):
            raise ValueError("an added token has no name or no logit")
        banned, deleted = (frozenset(indices_in(each[key], size)) for key in ("banned", "deleted"))
        found[at] = Edits(logits, names, added, banned, deleted)
    return found


def _counts(record: dict[str, Any], size: int) -> NDArray[np.int64]:
    counts = indices_in(record["counts"], int(DRAWS.high) + 1)
    if len(counts) > size:
        raise ValueError("it has more counts than tokens")
    return np.array(counts, np.int64)
