"""The two top lines: what is open, the draws and seed, and the views."""

from logitlab.display.numbers import counted
from logitlab.display.text import clip, printable
from logitlab.sampling.engine import NO_ENGINE
from logitlab.text.caveats import coverage_label
from logitlab.tui.frame import Frame
from logitlab.tui.render.lines import Line, fit, line_width, spread
from logitlab.tui.render.targets import running
from logitlab.tui.views import VIEWS


def _tabs(frame: Frame) -> Line:
    tabs = []
    for name in VIEWS:
        label = f"{frame.key(f'view_{name}')} {name.capitalize()}"
        tab = (f"[{label}]", "accent bold") if name == frame.screen.view else (f" {label} ", "muted")
        tabs += running(f"view_{name}", [tab])
    return tabs


def header_panel(frame: Frame, width: int, height: int) -> list[Line]:
    experiment, analysis = frame.experiment, frame.analysis
    source, outside = experiment.source, experiment.counts_here
    draws = counted(analysis.draws, "draw") + (
        f" from {clip(printable(outside.label), 16)}" if outside else ""
    )
    right = [
        ("▸ streaming  " if frame.store.streaming else "", "good"),
        (f"{draws}  ", "measured"),
        (f"seed {experiment.seed}{' (python)' if experiment.rng == 'python' else ''} ", "text"),
    ]
    facts = [
        (
            f"  position {experiment.position} of 0-{len(source.positions) - 1}"
            * (len(source.positions) > 1),
            "text",
        ),
        (f"  {counted(len(analysis.table), 'token')}", "muted"),
        ("  after sampling" * source.processed, "warning"),
        (f"  {coverage_label(analysis.table.position)}".rstrip(), "warning"),
        (f"  {printable(source.reading)}".rstrip(), "muted"),
    ]
    name = clip(printable(source.name, frame.ascii_only), max(width // 5, 16)) + "*" * frame.store.unsaved
    left = [(" logitlab  ", "accent bold"), (name, "text bold")]
    for fact in facts:
        if line_width([*left, fact, *right]) < width:
            left.append(fact)
    engine, tabs = experiment.settings.engine, _tabs(frame)
    badges = ["" if engine is NO_ENGINE else engine.name, "pinned" if experiment.pin else ""]
    badge = "  ".join(filter(None, badges if width > 96 else badges[:1]))
    if line_width(tabs) + len(badge) >= width:
        right, badge = [(f"{badge}  " if badge else "", "theory"), *right], ""
    return [spread(left, right, width), spread(fit(tabs, line_width(tabs)), [(f"{badge} ", "theory")], width)]
