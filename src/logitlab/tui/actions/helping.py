"""The help page."""

from logitlab.reports.sentences import MARKS
from logitlab.tui.commands import GROUPS
from logitlab.tui.dialogs.questions import Page
from logitlab.tui.lab import Lab
from logitlab.tui.render.lines import Line, beside, wrap

TWO_COLUMNS = 90
READING = (
    "Theory is each token's probability after the samplers. Measured is its share of the draws, and delta "
    f"the gap between them in percentage points. Noise is how far chance alone moves it. {MARKS}. "
    "A token needs five expected draws to get one. "
    "Paste logits, a table or an API reply at any time to open it."
)


def show_help(lab: Lab) -> None:
    def lines(width: int) -> list[Line]:
        groups = []
        for group, commands in GROUPS.items():
            keyed = [(" ".join(lab.keys.labels(each.name)) or "(palette)", each.title) for each in commands]
            rows: list[Line] = [[(f"{keys:>9}  ", "accent bold"), (title, "text")] for keys, title in keyed]
            groups.append([[], [(group, "theory bold")], *rows])
        split = 3 if width >= TWO_COLUMNS else len(groups)
        left, right = (
            [line for group in part for line in group] for part in (groups[:split], groups[split:])
        )
        return wrap(READING, width) + beside(left, width // 2 if right else width, right)

    lab.ask(Page("Help", lines))
