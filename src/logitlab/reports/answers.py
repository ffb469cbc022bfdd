"""Many answers to one prompt."""

from collections.abc import Iterator

from logitlab.answers.answer import Answers
from logitlab.display.numbers import counted, percent, whole
from logitlab.display.text import clip, visible
from logitlab.reports.report import Column, Report


def answers_report(answers: Answers) -> Report:
    rows = [
        {
            "count": answer.count,
            "measured": answers.frequency(answer),
            "theory": answer.probability,
            "parts_at": answers.shared(answer) if place else None,
            "text": answer.text,
        }
        for place, answer in enumerate(answers.answers)
    ]
    columns = (
        Column("count", "runs", whole),
        Column("measured", "measured", percent),
        Column("theory", "chain rule", percent),
        Column("parts_at", "parts at", lambda at: "" if at is None else f"token {at + 1}"),
        Column("text", "answer"),
    )
    data = {"runs": answers.runs, "agreement": answers.agreement, "answers": rows}
    title = (
        f"{counted(answers.runs, 'run')} of up to {counted(answers.length, 'token')}: "
        f"{counted(len(rows), 'distinct answer')}"
    )
    sliced = "Only the top tokens are listed, so the draws and their probabilities are conditional on them"
    notes = [sliced] if answers.conditional else []
    return Report(title, columns, rows, data, tuple(_answers_summary(answers)), notes)


def _answers_summary(answers: Answers) -> Iterator[str]:
    if answers.parts_at is None:
        yield "Every run gave the same answer."
    else:
        shared = "".join(answers.answers[0].pieces[: answers.parts_at])
        after = f", after {clip(visible(shared), 32)}" if shared else ""
        yield f"They first part at token {answers.parts_at + 1}{after}."
    pairs = answers.measured_agreement
    yield (
        f"Chance that two runs agree: {percent(min(answers.agreement, 1.0))} (their mean probability)"
        + ("." if pairs is None else f"; {percent(pairs)} of these pairs did.")
    )
    yield f"These answers hold {percent(float(f'{answers.covered:.12g}'))} of all the probability."
