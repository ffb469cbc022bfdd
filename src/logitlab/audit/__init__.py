"""Whether a server's draws agree with the logprobs that it reports. docs/audit.md has the method.

`plan` probes the server, `run` asks for the draws and `ledger` counts them into `evidence`. `verdict` then
tests that against an `expectation` (`agreement`), and asks whether a pass means anything (`power`,
`sensitivity`) or what explains a failure (`rivals`).
"""

from logitlab.audit.result import Audit, Estimate, audit_from_record, audit_record

__all__ = ["Audit", "Estimate", "audit_from_record", "audit_record"]
