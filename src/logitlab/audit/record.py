"""An audit's findings as plain JSON values. Saved experiments hold these, so the keys never change."""

import math
from collections.abc import Mapping
from dataclasses import astuple
from typing import Any, get_args

from logitlab.audit.result import Audit, Estimate, Verdict
from logitlab.core.candidates import HUGE, Ints
from logitlab.core.draws import DRAWS
from logitlab.core.ranges import SHARE, Range
from logitlab.errors import LogitlabError
from logitlab.sampling.settings import Settings
from logitlab.text.source import Position

_TEXTS = ("explanation", "remedy", "server", "request")
_COUNTS = ("unlisted", "failed")
_ENDS = ("estimate", "low", "high")


def audit_record(audit: Audit) -> dict[str, Any]:
    """Everything but the position, settings and counts. An infinite temperature is null."""
    found = audit.effective_temperature
    ends = [end if math.isfinite(end) else None for end in astuple(found)] if found else None
    return {
        "verdict": audit.verdict,
        "p_value": audit.p_value,
        "effective_temperature": dict(zip(_ENDS, ends, strict=True)) if ends else None,
        **{key: getattr(audit, key) for key in (*_TEXTS, *_COUNTS)},
        "notes": list(audit.notes),
        "pooled": [list(pair) for pair in audit.pooled],
    }


def audit_from_record(record: object, position: Position, settings: Settings, counts: Ints) -> Audit:
    if not isinstance(record, Mapping) or record.get("verdict") not in get_args(Verdict):
        raise _damaged("verdict")
    if counts.shape != (len(position.tokens),) or counts.min() < 0:
        raise _damaged("counts")
    notes, p_value = record.get("notes", []), record.get("p_value")
    if not isinstance(notes, list) or not all(isinstance(note, str) for note in notes):
        raise _damaged("notes")
    fields: dict[str, Any] = {key: record.get(key, "") for key in _TEXTS}
    for key, text in fields.items():
        if not isinstance(text, str):
            raise _damaged(key)
    fields |= {key: DRAWS.check(record.get(key, 0), f"the audit's {key} count") for key in _COUNTS}
    return Audit(
        position,
        settings,
        counts,
        record["verdict"],
        None if p_value is None else SHARE.check(p_value, "the audit's p_value"),
        effective_temperature=_estimate(record.get("effective_temperature")),
        notes=tuple(notes),
        pooled=_pooled(record.get("pooled", []), position),
        **fields,
    )


def _estimate(saved: object) -> Estimate | None:
    if saved is None:
        return None
    if not isinstance(saved, Mapping) or not saved.keys() >= set(_ENDS):
        raise _damaged("effective_temperature")
    ends = (math.inf if saved[key] is None else saved[key] for key in _ENDS)
    return Estimate(*(Range(0, math.inf).check(end, "the audit's temperature") for end in ends))


def _pooled(saved: object, position: Position) -> tuple[tuple[int, float], ...]:
    if not isinstance(saved, list) or not all(isinstance(pair, list) and len(pair) == 2 for pair in saved):
        raise _damaged("pooled tokens")
    if saved and len(set(position.tokens)) < len(position.tokens):
        raise _damaged("pooled tokens")
    rows, logits = Range(0, len(position.tokens) - 1, whole=True), Range(-HUGE, HUGE)
    return tuple(
        (int(rows.check(row, "a pooled row")), logits.check(x, "a pooled logprob")) for row, x in saved
    )


def _damaged(key: str) -> LogitlabError:
    return LogitlabError(f"the saved audit has no valid {key}", hint="Run the audit again")
