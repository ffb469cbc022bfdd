"""The error of measured against theory, by the number of draws."""

from dataclasses import asdict

from logitlab.core.converge import error_curve
from logitlab.core.progress import Progress
from logitlab.display.numbers import percent, whole
from logitlab.experiment.analysis import Analysis
from logitlab.reports.heading import heading
from logitlab.reports.report import Column, Report


def converge_report(analysis: Analysis, progress: Progress) -> Report:
    experiment = analysis.experiment
    curve = error_curve(analysis.theory, experiment.draws, experiment.seed, experiment.rng, progress)
    rows = [asdict(point) for point in curve]
    columns = [Column("draws", "draws", whole), *(Column(key, key, percent) for key in ("error", "expected"))]
    summary = ["Error is the Euclidean distance from measured to theory; expected is its root mean square."]
    return Report(
        heading(analysis, f"seed {experiment.seed}"), columns, rows, {"rows": rows}, summary, analysis.notes
    )
