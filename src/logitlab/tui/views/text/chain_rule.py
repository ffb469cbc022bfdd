"""The chain rule over a text: as a product, and as a table with a row for each token."""

import math

from logitlab.core.information import bits
from logitlab.display.numbers import MISSING, fixed, log_probability, percent
from logitlab.display.text import clip, pad, spelled, visible
from logitlab.sampling.catalog import SAMPLERS
from logitlab.text import tree
from logitlab.text.score import Score, TokenScore
from logitlab.tui.charts.tinted_text import going_to
from logitlab.tui.frame import Frame
from logitlab.tui.render.lines import Line, fit, flow, line_width, selected

# Up to this many bits of surprisal. Bold and underline repeat what the colours say.
TINTS = ((1, "good"), (3, "text"), (6, "warning bold"), (float("inf"), "error bold underline"))
FIGURES_WIDTH = 44
RAW_WIDTH, RAW_SHARE_WIDTH = 21, 7
NARROWEST_TOKEN = 7


def tint(token: TokenScore) -> str:
    logprob = token.raw_logprob if token.logprob is None else token.logprob
    return "muted" if logprob is None else next(role for most, role in TINTS if -bits(logprob) <= most)


def now_label(frame: Frame) -> str:
    """Samplers can only be run over a reply's own list, so their figures are shares of that."""
    experiment = frame.experiment
    changed = not experiment.settings.is_raw or any(experiment.edits.values())
    return "in list" if changed and frame.analysis.table.position.is_slice else "now"


def _name(frame: Frame, token: TokenScore) -> str:
    chosen = frame.experiment.source.positions[token.position].chosen
    return visible(spelled(token.token, chosen.piece if chosen else None), frame.ascii_only)


def product_lines(frame: Frame, tokens: list[TokenScore], width: int, most: int) -> list[Line]:
    """Up to the cursor. Factors that do not fit are multiplied into the first."""
    known = [
        each for each in tokens if each.position <= frame.experiment.position and each.logprob is not None
    ]
    if not known:
        return []

    def factor(token: TokenScore) -> tuple[str, str]:
        share = percent(math.exp(token.logprob or 0.0))
        sign = "" if token is known[0] else " × "
        return f"{sign}{share} {clip(_name(frame, token), 12)}", tint(token).split()[0]

    result = (f" = {_share(known[-1].running)}", "text bold")
    for start in range(max(len(known) - most * width // 9, 0), len(known)):
        earlier = [(f"{_share(known[start - 1].running)} (first {start})", "muted")] if start else []
        if len(lines := flow([*earlier, *map(factor, known[start:]), result], width)) <= most:
            break
    return lines


def _share(logprob_nats: float) -> str:
    return percent(math.exp(logprob_nats)) if logprob_nats > math.log(1e-5) else log_probability(logprob_nats)


def _cells(logprob: float | None, running: float, cut: bool = False) -> str:
    if logprob is None:
        return f"{MISSING:>7}{MISSING:>5}{MISSING:>9}"
    share = "cut" if cut else percent(math.exp(logprob))
    return f"{share:>7}{fixed(round(bits(0.0 - logprob), 1), 1):>5}{log_probability(running):>9}"


def _notes(frame: Frame, found: Score, tokens: list[TokenScore]) -> tuple[str, dict[int, str]]:
    """The heading of the last column and its cells: a sampler's state, turns of a loop, and forks."""
    source = frame.experiment.source
    here = tree.route(source.positions)
    forks = {tree.shared_length(here, tree.route(branch)) for branch in source.branches}
    carried = [SAMPLERS[name].carries for name, _ in tokens[0].state] if tokens else []
    cells = {}
    for token in tokens:
        words = [fixed(value).rjust(5) for _, value in token.state]
        if looping := found.loop_at(token.position):
            words.append(f"turn {looping.loop.turn_at(token.position)}")
        if token.position in forks:
            words.append("fork")
        cells[token.position] = " ".join(words)
    return " ".join(f"{each.name:>5}" for each in carried if each), cells


def rule_table(frame: Frame, found: Score, tokens: list[TokenScore], width: int, height: int) -> list[Line]:
    at = frame.experiment.position
    notes_heading, notes = _notes(frame, found, tokens)
    notes_width = max(map(len, (notes_heading, *notes.values())))
    room = width - FIGURES_WIDTH - (notes_width + 1 if notes_width else 0)
    raw_width = RAW_WIDTH if room >= NARROWEST_TOKEN else RAW_SHARE_WIDTH  # the raw bits and product give way
    label = min(max(room + RAW_WIDTH - raw_width, NARROWEST_TOKEN), 20)
    cursor = next((row for row, token in enumerate(tokens) if token.position == at), len(tokens))
    start = max(min(cursor - (height - 1) // 2, len(tokens) - height + 1), 0)
    heading = f"{pad('token', label)}{'    raw bits  product'[:raw_width]}{now_label(frame):>8} bits  product"
    lines: list[Line] = [[(f" {heading} {notes_heading}".rstrip(), "muted")]]
    for token in tokens[start : start + height - 1]:
        raw = _cells(token.raw_logprob, token.raw_running)[:raw_width]
        line = [
            ("▸" if token.position == at else " ", "text"),
            (pad(_name(frame, token), label), tint(token).split()[0]),
            (f"{raw} {_cells(token.logprob, token.running, bool(token.cut_by))}", "text"),
            (f" {notes[token.position]}".rstrip(), "accent"),
        ]
        line = fit(line, min(line_width(line), width))
        lines.append(going_to(token.position, selected(line) if token.position == at else line))
    return lines
