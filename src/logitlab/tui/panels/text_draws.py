"""The draw that the strip shows beside a text or a tree of answers, in place of the table's last one."""

from dataclasses import dataclass

from logitlab.tui.frame import Frame


@dataclass(frozen=True)
class TextDraw:
    title: str
    meaning: str
    number: float


def text_draw(frame: Frame) -> TextDraw | None:
    """Only for the toy model, whose runs are always up to date."""
    experiment, screen, at = frame.experiment, frame.screen, frame.experiment.position
    if screen.view not in ("text", "answers") or experiment.study:
        return None
    # Imported here, to keep them off the path to the first frame.
    from logitlab.answering.sampled import run_uniforms
    from logitlab.experiment.exploring import instant_model
    from logitlab.models.generate import text_uniform
    from logitlab.tui.views.answers_options import root_at, scope_of

    if not instant_model(experiment.source):
        return None
    if screen.view == "text":
        if experiment.draws or experiment.source.positions[at].chosen:
            return None
        meaning = f"{frame.key('next_token')} takes the token that this random number lands on"
        return TextDraw("The next draw", meaning, text_uniform(experiment.seed, at))
    scope = scope_of(screen, experiment)
    # A run leaves out a typed history, and so may meet other shares than the strip's.
    if not scope.runs or root_at(screen, experiment) != at or experiment.history is not None:
        return None
    first = run_uniforms(experiment.seed, scope.runs - 1, scope.max_tokens)[0]
    return TextDraw(f"Run {scope.runs:,}", "its first random number picks its first branch", float(first))
