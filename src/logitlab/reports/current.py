"""The report for whichever view is on screen."""

from dataclasses import asdict

from logitlab.core.converge import error_curve
from logitlab.core.progress import Progress
from logitlab.display.numbers import percent, whole
from logitlab.engines import ENGINES
from logitlab.errors import LogitlabError
from logitlab.experiment.analysis import Analysis
from logitlab.experiment.text_score import score_text
from logitlab.reports.audit import audit_report
from logitlab.reports.compare import compare_report
from logitlab.reports.heading import heading
from logitlab.reports.info import info_report
from logitlab.reports.report import Column, Report
from logitlab.reports.score import score_report
from logitlab.reports.show import show_report
from logitlab.reports.sweep import sweep_report


def view_report(analysis: Analysis, progress: Progress) -> Report:
    experiment, screen = analysis.experiment, analysis.experiment.screen
    match screen.view:
        case "sweep":
            return sweep_report(analysis, progress)
        case "converge":
            return _converge_report(analysis, progress)
        case "info":
            return info_report(analysis)
        case "compare":
            engines = ENGINES if set(screen.compare_sides) <= ENGINES.keys() else ()
            return compare_report(analysis, [*screen.compare_sides, *engines])
        case "text":
            return score_report(score_text(experiment, progress))
        case "audit":
            if not experiment.audit:
                raise LogitlabError("there is no audit to export yet")
            return audit_report(experiment.audit)
    return show_report(analysis)


def _converge_report(analysis: Analysis, progress: Progress) -> Report:
    experiment = analysis.experiment
    curve = error_curve(analysis.theory, experiment.draws, experiment.seed, experiment.rng, progress)
    rows = [asdict(point) for point in curve]
    columns = [Column("draws", "draws", whole), *(Column(key, key, percent) for key in ("error", "expected"))]
    summary = ["Error is the Euclidean distance from measured to theory; expected is its root mean square."]
    return Report(
        heading(analysis, f"seed {experiment.seed}"), columns, rows, {"rows": rows}, summary, analysis.notes
    )
