"""Notes, the palette and themes."""

from functools import partial

from logitlab.errors import LogitlabError
from logitlab.sampling.labels import chain_label
from logitlab.tui.commands import COMMANDS
from logitlab.tui.dialogs.questions import Choice, Menu, Page, searchable
from logitlab.tui.lab import Lab
from logitlab.tui.panels.status import pressing_notes
from logitlab.tui.render.lines import Line, wrap
from logitlab.tui.themes import load_theme, theme_files


def show_notes(lab: Lab) -> None:
    analysis, source = lab.analysis, lab.experiment.source
    facts = [
        f"{source.name}: {source.reading or 'logits'}",
        f"Samplers: {chain_label(analysis.settings, analysis.theory)}",
    ]
    audit = lab.experiment.audit
    notes = dict.fromkeys([*pressing_notes(lab.store), *(audit.notes if audit else ()), *lab.notes])

    def lines(width: int) -> list[Line]:
        listed = [*((fact, "text") for fact in facts), *((note, "warning") for note in notes)]
        return [line for text, role in listed for line in [*wrap(text, width, role), []]][:-1]

    lab.ask(Page("Notes", lines))


def palette(lab: Lab) -> None:
    choices = [
        Choice(
            command.title,
            " ".join(lab.keys.labels(command.name)),
            partial(lab.do, partial(lab.run, command.name)),
        )
        for command in COMMANDS.values()
        if command.name != "palette"
    ]
    lab.ask(Menu("Commands", searchable(choices)))


def next_theme(lab: Lab) -> None:
    names, skipped = list(theme_files()), []
    after = names.index(lab.theme.name) + 1 if lab.theme.name in names else 0
    for name in names[after:] + names[:after]:
        try:
            lab.theme = load_theme(name)
            break
        except LogitlabError as error:
            skipped.append(f"Skipped a theme: {error}")
    lab.store.say(f"Theme: {lab.theme.name}")
    lab.tell(skipped)
