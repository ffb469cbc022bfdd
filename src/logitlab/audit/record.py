"""An audit's findings to and from the form in which they are saved."""

import math
from dataclasses import astuple
from typing import Any

import msgspec

from logitlab.audit.result import Audit, Estimate
from logitlab.core.candidates import Ints
from logitlab.sampling.settings import Settings
from logitlab.storage.audit import Findings, Interval
from logitlab.storage.schema import convert, damaged
from logitlab.text.source import Position

_KIND = "saved audit"


def audit_record(audit: Audit) -> dict[str, Any]:
    """Everything but the position, settings and counts."""
    fields = {name: getattr(audit, name) for name in Findings.__struct_fields__}
    if found := audit.effective_temperature:
        fields["effective_temperature"] = Interval(
            *(end if end < math.inf else None for end in astuple(found))
        )
    return dict(msgspec.to_builtins(Findings(**fields)))


def audit_from_record(record: object, position: Position, settings: Settings, counts: Ints) -> Audit:
    findings, rows = convert(record, Findings, _KIND), len(position.tokens)
    if counts.shape != (rows,) or counts.min() < 0:
        raise damaged(_KIND, "its counts do not match its tokens")
    if findings.pooled and (len(set(position.tokens)) < rows or max(findings.pooled)[0] >= rows):
        raise damaged(_KIND, "its pooled tokens do not match its tokens")
    fields = msgspec.structs.asdict(findings)
    if interval := findings.effective_temperature:
        ends = msgspec.structs.astuple(interval)
        fields["effective_temperature"] = Estimate(*(math.inf if end is None else end for end in ends))
    return Audit(position, settings, counts, **fields)
