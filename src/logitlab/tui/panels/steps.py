"""The selected token's way from logit to probability."""

from logitlab.reports.sentences import information
from logitlab.reports.softmax_steps import softmax_steps, step_phrases
from logitlab.tui.frame import Frame
from logitlab.tui.render.lines import Line, boxed, flow


def steps_in_a_row(frame: Frame, width: int) -> list[Line]:
    index = frame.selected
    first, *rest = step_phrases(frame.analysis, index)
    parts = [f"{frame.token(index, 16)}: {first}", *rest]
    return flow([*((f"{part}, ", "muted") for part in parts[:-1]), (parts[-1], "muted")], width)


def steps_panel(frame: Frame, width: int, height: int) -> list[Line]:
    analysis, unit = frame.analysis, frame.screen.unit
    loss = information(0.0 - analysis.theory.logprob(frame.selected), unit)
    rows = [*softmax_steps(analysis, frame.selected), (f"loss, -log p ({unit})", loss)]
    notes = {
        "logit": "the model's score",
        "÷ T": "T scales every gap",
        "- top": "so that exp cannot overflow",
        "exp": "a weight above 0",
        "÷ sum": "its probability",
        "loss,": "were it the right answer",
    }
    lines: list[Line] = []
    for label, value in rows if len(rows) <= height - 2 else rows[:-1][2 - height :]:
        note = next((note for start, note in notes.items() if label.startswith(start)), "")
        lines.append(
            [(f"{label:<20}{value:>9}", "text"), (f"   {note}" if len(note) + 36 <= width else "", "muted")]
        )
    return boxed(lines, width, height, f"From logit to probability: {frame.token(frame.selected, 20)}")
