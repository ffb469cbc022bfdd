"""Help, notes, themes, scenes and quitting."""

from collections.abc import Callable
from functools import partial
from itertools import groupby

from logitlab.errors import LogitlabError
from logitlab.reports.sentences import MARKS
from logitlab.sampling.labels import chain_label
from logitlab.tui.dialogs.questions import Choice, Menu, Page, searchable
from logitlab.tui.keys import COMMANDS
from logitlab.tui.lab import Lab
from logitlab.tui.panels.status import pressing_notes
from logitlab.tui.render.lines import Line, beside, wrap
from logitlab.tui.themes import load_theme, theme_files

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
        for group, commands in groupby(COMMANDS, lambda command: command.group):
            keyed = [(" ".join(lab.keys.labels(each.name)) or "(palette)", each.title) for each in commands]
            rows: list[Line] = [[(f"{keys:>9}  ", "accent bold"), (title, "text")] for keys, title in keyed]
            groups.append([[], [(group, "theory bold")], *rows])
        split = 3 if width >= TWO_COLUMNS else len(groups)
        left, right = (
            [line for group in part for line in group] for part in (groups[:split], groups[split:])
        )
        return wrap(READING, width) + beside(left, width // 2 if right else width, right)

    lab.ask(Page("Help", lines))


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


def palette(lab: Lab, run: Callable[[Lab, str], None]) -> None:
    choices = [
        Choice(
            command.title,
            " ".join(lab.keys.labels(command.name)),
            partial(lab.do, partial(run, lab, command.name)),
        )
        for command in COMMANDS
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


def show_scene(lab: Lab, by: int) -> None:
    if not lab.scenes:
        raise LogitlabError("no tour is playing", hint="Start one with: logitlab tour")
    if lab.scene + by == len(lab.scenes):
        return lab.store.say(
            f"That was the last scene. Every key still works; {lab.keys.label('help')} lists them"
        )
    lab.scene = max(lab.scene + by, 0)
    scene, store = lab.scenes[lab.scene], lab.store
    cancel(lab)
    if by:
        store.start_over(scene.experiment)
    store.focus = (
        "samplers" if scene.sampler else "tokens" if scene.experiment.screen.view == "draws" else "view"
    )
    store.step_name = scene.sampler or "temperature"
    return None


def cancel(lab: Lab) -> None:
    lab.steps.clear()
    lab.writing = lab.store.streaming = False
    if lab.tasks.current and not lab.tasks.current.keeps_partial:
        lab.store.say("Cancelled")
    lab.tasks.cancel()


def quit_app(lab: Lab, save: Callable[[Lab, Callable[[], None]], None]) -> None:
    """A tour's scenes are for playing with, so it never asks."""
    leave = lab.terminal.leave
    if not lab.store.unsaved or lab.scenes:
        return leave()
    save_first, quit_key = partial(save, lab, leave), lab.keys.label("quit")
    choices = [
        Choice("Save, then quit", "w", save_first),
        Choice("Quit without saving", f"{quit_key} or y", leave),
        Choice("Stay", "n", lambda: None),
    ]
    shortcuts: dict[str, Callable[[], None]] = {
        "w": save_first,
        "n": lambda: None,
        "y": leave,
        quit_key: leave,
        "\x03": leave,
    }
    return lab.ask(Menu("There is unsaved work", choices, shortcuts=shortcuts))
