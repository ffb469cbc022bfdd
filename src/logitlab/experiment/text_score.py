"""The chain rule over an experiment's text, with the user's edits counted in."""

from logitlab.core.progress import Progress, silent
from logitlab.core.sequence import Score, score
from logitlab.experiment.state import Experiment


def score_text(experiment: Experiment, progress: Progress = silent) -> Score:
    return score(experiment.source, experiment.settings, progress)
