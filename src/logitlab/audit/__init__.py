"""Whether a server's draws agree with the logprobs that it reports. docs/audit.md has the method."""

from logitlab.audit.evidence import Evidence, Listing
from logitlab.audit.record import audit_from_record, audit_record
from logitlab.audit.result import Audit, Estimate, Verdict
from logitlab.audit.verdict import judge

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
