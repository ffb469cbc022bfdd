"""A server's draws against theory, with the audit's findings."""

from logitlab.core.progress import Progress
from logitlab.errors import LogitlabError
from logitlab.experiment.analysis import Analysis
from logitlab.reports.report import Report
from logitlab.tui import actions
from logitlab.tui.charts.histogram import draws_histogram
from logitlab.tui.frame import Frame
from logitlab.tui.panels.footer import TEMPERATURE
from logitlab.tui.panels.tokens import table_lines
from logitlab.tui.render.lines import Line, wrap
from logitlab.tui.render.targets import running
from logitlab.tui.screen import Screen
from logitlab.tui.views.view import View

ROLES = {"consistent": "good", "inconsistent": "error", "inconclusive": "warning"}
TABLE_ROWS = 5
INVITATION = (
    "Does a server sample the way it was asked to? An audit reads its logprobs for a prompt, asks for many "
    "one-token completions, and tests the counts against the theory for your settings.",
    "It estimates the temperature really in use, and names hidden cuts and engine defaults. The server's "
    "draws then stay fixed, so that you can slide the theory onto them by hand.",
)


def _findings(frame: Frame, width: int) -> list[Line]:
    audit, counts = frame.experiment.audit, frame.experiment.counts_here
    if audit:
        from logitlab.reports.audit import finding_lines

        first, *rest = finding_lines(audit)
        return wrap(first, width, f"{ROLES[audit.verdict]} bold") + [
            line for text in rest for line in wrap(text, width)
        ]
    if counts and counts.from_audit:
        return wrap("The server's draws fill the bars. The verdict follows the last one.", width, "muted")
    lines = [line for text in INVITATION for line in [*wrap(text, width), []]]
    start = f"Set the samplers that you want to ask for, then press {frame.key('type_value')} here."
    return lines + [running("type_value", line) for line in wrap(start, width, "accent bold")]


def _draw(frame: Frame, width: int, height: int) -> list[Line]:
    lines, audit = _findings(frame, width), frame.experiment.audit
    for note in audit.notes if audit else ():
        if len(longer := lines + wrap(note, width, "muted")) > height - TABLE_ROWS:
            break
        lines = longer
    if frame.experiment.counts_here and not frame.table_shown:
        if len(lines) > height - TABLE_ROWS:
            lines = [*lines[: height - TABLE_ROWS - 1], [(f"{frame.key('zoom')} shows the rest", "muted")]]
        return lines + table_lines(frame, width, height - len(lines))
    left = height - len(lines) - 1
    return lines + (
        [[], *draws_histogram(frame, width, left)] if left >= 8 and frame.experiment.counts_here else []
    )


def _report(analysis: Analysis, screen: Screen, progress: Progress) -> Report:
    from logitlab.reports.audit import audit_report

    if not analysis.experiment.audit:
        raise LogitlabError("there is no audit to export yet")
    return audit_report(analysis.experiment.audit)


VIEW = View(
    lambda frame: "Audit of a live server",
    _draw,
    (
        ("type_value", "start an audit"),
        TEMPERATURE,
        ("next_panel", "panel"),
        ("save", "save"),
        ("export", "export"),
        ("zoom", "zoom"),
    ),
    _report,
    {"type_value": lambda lab: actions.auditing.open_form(lab)},
    explains=lambda frame: (
        "A real server's draws against theory. "
        f"Try {frame.key('cooler')}/{frame.key('hotter')} to slide theory onto them."
        if frame.experiment.counts_here
        else f"A real server's draws against theory. Try {frame.key('type_value')} to name a server."
    ),
)
