"""When the likeliest tokens alone give a chain's exact result, so that the tail can go unsorted.

They do if some step cuts within them, and no step up to that one can tell that the tail is missing.
"""

from logitlab.core.candidates import Candidates
from logitlab.core.history import History
from logitlab.sampling.settings import Settings
from logitlab.sampling.steps import Step
from logitlab.sampling.theory import Theory


def head_may_do(settings: Settings, adjusted: str | None = None) -> bool:
    """Whether it is worth trying. `adjusted` names a cut whose value already allows for the tail's mass."""
    others = (step for step in settings.active if step.name != adjusted)
    if settings.engine.rules.joint_cuts and any(step.sampler.needs_tail for step in others):
        return False  # even after a cut, the mass is measured over all tokens
    for step in settings.active:
        if not _is_blind(step, adjusted):
            return False
        if step.sampler.cuts or (step.sampler.is_temperature and not step.value):
            return True
    return False


def run_on_head(
    head: Candidates, settings: Settings, history: History, adjusted: str | None = None
) -> Theory | None:
    """For settings that `head_may_do`. None if the result turns out to need more tokens."""
    theory = settings.run(head, history)
    for stage in theory.stages:
        if not _is_blind(stage.step, adjusted):
            return None
        if stage.kept < len(head):
            return theory
    return None


def _is_blind(step: Step, adjusted: str | None) -> bool:
    sampler = step.sampler
    sees_tail = sampler.needs_tail or sampler.needs_every_token or sampler.drops_top
    return step.name == adjusted or (sampler.keeps_order and not sees_tail)
