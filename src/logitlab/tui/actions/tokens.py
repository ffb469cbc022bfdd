"""Edits to the selected token."""

from logitlab.display.numbers import fixed
from logitlab.display.text import editable, typed
from logitlab.experiment import edits
from logitlab.reports.sentences import quoted
from logitlab.sampling.steps import number_text
from logitlab.tui.dialogs.questions import Prompt
from logitlab.tui.lab import Lab

_LOGIT_HINT = "Any number; -inf can never be drawn."
_TEXT_HINT = "Spaces count. \\n is a new line, and \\\\ a backslash."


def _selected(lab: Lab) -> tuple[int, str]:
    index = lab.analysis.selected
    return index, quoted(lab.analysis.table.token(index))


def nudge(lab: Lab, steps: int) -> None:
    index, name = _selected(lab)
    lab.store.edit(
        edits.nudge_logit(lab.experiment, index, steps), f"logit of {name}", ("logit", index, steps)
    )
    if not lab.terminal.is_shown("tokens"):
        lab.store.say(f"The logit of {name} is now {fixed(lab.analysis.table.logit(index))}")


def type_logit(lab: Lab) -> None:
    index, name = _selected(lab)

    def accept(text: str) -> None:
        lab.store.edit(edits.set_logit(lab.experiment, index, text), f"logit of {name}")

    lab.ask(
        Prompt(
            f"Logit of {name}", _LOGIT_HINT, accept, number_text(round(lab.analysis.table.logit(index), 6))
        )
    )


def add(lab: Lab) -> None:
    def ask_logit(text: str) -> None:
        def accept(logit: str) -> None:
            lab.store.edit(edits.add_token(lab.experiment, typed(text), logit), f"add {quoted(typed(text))}")

        beside = number_text(round(lab.analysis.table.logit(lab.analysis.selected), 2))
        lab.ask(Prompt(f"Logit of {quoted(typed(text))}", _LOGIT_HINT, accept, beside))

    lab.ask(Prompt("New token", _TEXT_HINT, ask_logit))


def rename(lab: Lab) -> None:
    index, name = _selected(lab)

    def accept(text: str) -> None:
        lab.store.edit(edits.rename(lab.experiment, index, typed(text)), f"rename {name}")

    lab.ask(Prompt(f"Rename {name}", _TEXT_HINT, accept, editable(lab.analysis.table.token(index))))


def delete(lab: Lab) -> None:
    index, name = _selected(lab)
    lab.store.edit(edits.delete_token(lab.experiment, index), f"delete {name}")
    lab.store.say(f"Deleted {name}; {lab.keys.label('undo')} brings it back")


def toggle_ban(lab: Lab) -> None:
    index, name = _selected(lab)
    verb = "unban" if index in lab.analysis.table.edits.banned else "ban"
    lab.store.edit(edits.toggle_ban(lab.experiment, index), f"{verb} {name}")
    if not lab.terminal.is_shown("tokens"):
        lab.store.say(f"{name} is {verb}ned")
