"""The chain rule over an experiment's text, with the user's edits counted in."""

from dataclasses import replace

from logitlab.core.progress import Progress, silent
from logitlab.experiment.state import Experiment
from logitlab.experiment.table import Table
from logitlab.text.cures import Cure, cures
from logitlab.text.loops import Loop
from logitlab.text.passage import Passage
from logitlab.text.score import Score, TokenScore, score
from logitlab.text.walk import Edited


def score_text(experiment: Experiment, progress: Progress = silent) -> Score:
    def with_ban(token: TokenScore) -> TokenScore:
        edits, chosen = (
            experiment.edits.get(token.position),
            experiment.source.positions[token.position].chosen,
        )
        is_banned = edits and chosen and chosen.index in edits.banned | edits.deleted
        return replace(token, cut_by="ban") if is_banned else token

    scored = score(experiment.source, experiment.settings, progress, _edited(experiment))
    return replace(scored, tokens=tuple(map(with_ban, scored.tokens)))


def passage_of(experiment: Experiment) -> Passage:
    """Every token that was taken."""
    places = (at for at, position in enumerate(experiment.source.positions) if position.chosen)
    return Passage.of(experiment.source, places, _edited(experiment))


def loop_cures(
    experiment: Experiment, loop: Loop, progress: Progress = silent, keep: Passage | None = None
) -> tuple[Cure, ...]:
    return cures(experiment.source, loop, experiment.settings, progress, _edited(experiment), keep)


def _edited(experiment: Experiment) -> Edited:
    positions = experiment.source.positions
    return {
        at: Table(positions[at], edits).ranking
        for at, edits in experiment.edits.items()
        if edits and positions[at].chosen
    }
