"""The chain rule over an experiment's text, with the user's edits counted in."""

import numpy as np

from logitlab.core.progress import Progress, silent
from logitlab.experiment.state import Experiment
from logitlab.experiment.table import Table
from logitlab.text.score import Current, Score, score


def score_text(experiment: Experiment, progress: Progress = silent) -> Score:
    source, edited = experiment.source, dict[int, Current]()
    for at, edits in experiment.edits.items():
        position = source.positions[at]
        if not edits or not position.chosen or (index := position.chosen.index) is None:
            continue
        progress("Scoring the text")
        settings = experiment.settings
        if (
            position.tokens is not source.positions[experiment.position].tokens
            or experiment.table.edits.added
        ):
            settings = settings.without("logit_bias")  # its indices mean other tokens here
        theory = settings.run(Table(position, edits).live, source.history(at))
        banned = index in edits.banned | edits.deleted
        edited[at] = theory.logprob(index), "ban" if banned else theory.cut_by(np.array([index]))[0]
    return score(source, experiment.settings, progress, edited)
