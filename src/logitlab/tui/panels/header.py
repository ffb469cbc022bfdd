"""The two top lines: what is open and the question about it, the draws and seed, and the views."""

from logitlab.display.numbers import counted
from logitlab.display.text import clip, printable
from logitlab.sampling.engine import NO_ENGINE
from logitlab.text.caveats import coverage_label
from logitlab.tui.frame import Frame
from logitlab.tui.panels.rows import token_noun
from logitlab.tui.panels.tokens import context_text
from logitlab.tui.render.lines import Line, centred, line_width, spread
from logitlab.tui.render.targets import running
from logitlab.tui.views import VIEWS


def _tabs(frame: Frame, width: int) -> Line:
    """Where they are short of room, one space stands between two tabs."""
    labels = {name: f"{frame.key(f'view_{name}')} {name.capitalize()}" for name in VIEWS}
    margin = " " if sum(len(label) + 2 for label in labels.values()) <= width else ""
    tabs: Line = []
    for name, label in labels.items():
        if name == frame.screen.view:
            tab = (f"[{label}]" if margin else f" [{label}]", "accent bold")
        else:
            tab = (f" {label}{margin}", "muted")
        tabs += running(f"view_{name}", [tab])
    return tabs


def _draws(frame: Frame) -> Line:
    fixed, draws = frame.experiment.counts_here, counted(frame.analysis.draws, "draw")
    return [
        ("▸ streaming  " if frame.store.streaming else "", "good"),
        (f"{draws} from {clip(printable(fixed.label), 16)}  " if fixed else f"{draws}  ", "measured"),
    ]


def _name(frame: Frame, width: int) -> Line:
    name = clip(printable(frame.experiment.source.name, frame.ascii_only), max(width // 4, 16))
    return [(" logitlab  ", "accent bold"), (f"{name}*" if frame.store.unsaved else name, "text bold")]


def _title(frame: Frame, width: int) -> Line:
    """The source's name, and as many facts as fit. Those that bear on the numbers are the last to go."""
    experiment, table = frame.experiment, frame.analysis.table
    source, last = experiment.source, len(experiment.source.positions) - 1
    line = _name(frame, width)
    question = (f": which {token_noun(table)} comes next?", "text")
    facts = [
        (f"  position {experiment.position} of 0-{last}" if last else "", "text"),
        ("  after sampling" if source.processed else "", "warning"),
        (f"  {coverage_label(table.position)}".rstrip(), "warning"),
        question,
        (f"  {counted(len(table), 'token')}", "muted"),
        (f"  {printable(source.reading)}".rstrip(), "muted"),
    ]
    for fact in facts:
        if line_width([*line, fact]) < width - 1:
            line.insert(2 if fact is question else len(line), fact)
    return line


def header_panel(frame: Frame, width: int, height: int) -> list[Line]:
    experiment, tabs = frame.experiment, _tabs(frame, width)
    if subject := frame.view.subject(frame):
        figures = [(f"{subject.measured}  ", "measured"), (f"seed {subject.seed} ", "text")]
        return [spread([*_name(frame, width), (f": {subject.question}", "text")], figures, width), tabs]
    seed = f"seed {experiment.seed}{' (python)' if experiment.rng == 'python' else ''} "
    right, engine = [*_draws(frame), (seed, "text")], experiment.settings.engine
    badges = ["" if engine is NO_ENGINE else engine.name, "pinned" if experiment.pin and width > 96 else ""]
    badge = "".join(f"{each}  " for each in badges if each)
    if line_width(tabs) + len(badge) > width:
        right, badge = [(badge, "accent"), *right], ""
    return [
        spread(_title(frame, width - line_width(right)), right, width),
        spread(tabs, [(badge[:-1], "accent")], width),
    ]


def question_panel(frame: Frame, width: int, height: int) -> list[Line]:
    """The presenter's heading."""
    noun, draws = token_noun(frame.analysis.table), _draws(frame)
    context = context_text(frame, max(width - 2 * line_width(draws) - 28, 12))
    question = f'Which {noun} comes after "{context}"?' if context else f"Which {noun} comes next?"
    line = spread([(centred(question, width).rstrip(), "text bold")], draws, width)
    return [[], line] if height > 1 else [line]
