"""Whether a server's draws agree with the logprobs that it reports. docs/audit.md has the method."""

from logitlab.core.audit.evidence import Evidence, Listing
from logitlab.core.audit.record import audit_from_record, audit_record
from logitlab.core.audit.result import Audit, Estimate, Verdict
from logitlab.core.audit.verdict import judge

__all__ = [
    "Audit",
    "Estimate",
    "Evidence",
    "Listing",
    "Verdict",
    "audit_from_record",
    "audit_record",
    "judge",
]
