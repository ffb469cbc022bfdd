"""What the draws say: plain sentences first, and the figures behind them where there is room."""

from logitlab.core import fit
from logitlab.core.information import perplexity
from logitlab.display.numbers import MISSING, counted, fixed, percent, whole
from logitlab.experiment.analysis import Statistics, statistics
from logitlab.reports.sentences import chance_sentence, information
from logitlab.tui.frame import Frame
from logitlab.tui.panels.rows import token_noun
from logitlab.tui.render.lines import WAITING, Line, boxed, spread, wrap

FAR_BELOW_NATS = 0.15  # a measured entropy this far under theory looks like a fault unless it is explained
FIGURES_WIDTH = 44
WORTH_SAYING = 0.02  # a smaller chance of missing a token is no news


def _size(value: float) -> str:
    return fixed(value, 1 if value < 10 else 0) if value < 1000 else whole(round(value), 7)


def _verdict(frame: Frame, width: int) -> list[Line]:
    found = frame.of_tally("fit", lambda counts: (fit.fit_p_value(counts),)) if frame.has_scipy() else None
    if not frame.tally or not found:
        return [[(f"Testing the fit{WAITING}", "muted")]]
    (p_value,) = found
    role = "muted" if p_value is None else "good" if p_value >= fit.LEVEL else "warning bold"
    sentence = chance_sentence(p_value, frame.tally)
    if len(sentence) > width:
        sentence = sentence.replace("The gaps", "Gaps")
    words, bracket, figure = sentence.partition(" (")
    if len(sentence) > width and bracket:  # the figure stays in one piece
        return [*wrap(words, width, role), [(f"({figure}", role)]]
    return wrap(sentence, width, role)


def _variety(frame: Frame, found: Statistics | None) -> list[str]:
    """Perplexity and entropy in words: the full form first, then shorter ones."""
    analysis, unit = frame.analysis, frame.screen.unit
    nats, measured = analysis.theory.entropy_nats, found.entropy_nats if found else None
    noun, entropy = token_noun(analysis.table), f"{information(nats, unit, 2)} {unit}"
    if analysis.theory.kept == 1:
        return [f"No variety: one {noun} takes every draw (entropy {entropy})."]
    size = _size(perplexity(nats))
    full, short = f"As varied as a fair pick of {size} {noun}s", f"Like a fair pick of {size}"
    if measured is None:
        return [f"{full} (entropy {entropy}).", f"{short} {noun}s ({entropy})."]
    seen, draws = information(measured, unit, 2), analysis.draws
    if nats - measured > FAR_BELOW_NATS and draws < fit.MIN_EXPECTED * analysis.theory.kept:
        cause = f"in {counted(draws, 'draw')}, many never come up"
        return [
            f"{full} (entropy {entropy}). Measured is only {seen}: {cause}.",
            f"{full} ({entropy}). Measured {seen}: {cause}.",
            f"{short} ({entropy}). Measured {seen}: too few draws.",
        ]
    return [f"{full} (entropy {entropy}; measured {seen}).", f"{short} {noun}s ({entropy})."]


def _missing(frame: Frame) -> str:
    prob, draws = frame.analysis.theory.prob(frame.selected), frame.analysis.draws
    if not (prob and draws > 1) or (chance := fit.never_drawn(prob, draws)) < WORTH_SAYING:
        return ""
    token = frame.token(frame.selected)
    return f'The chance that {counted(draws, "draw")} all miss "{token}" is {percent(chance)}.'


def _figures(frame: Frame, found: Statistics | None, width: int) -> list[Line]:
    nats, unit = frame.analysis.theory.entropy_nats, frame.screen.unit
    measured = [MISSING if found else WAITING] * 3
    if frame.tally and found and found.entropy_nats is not None and found.kl_nats is not None:
        distinct = whole(len(frame.tally.seen), 7)
        measured = [distinct, _size(perplexity(found.entropy_nats)), information(found.kl_nats, unit)]
    rows = [
        ("different tokens", _size(found.expected_distinct) if found else WAITING),
        ("perplexity", _size(perplexity(nats))),
        (f"KL from theory ({unit})", ""),
    ]
    return [
        spread([], [("theory ", "theory"), ("measured", "measured")], width),
        *(
            spread([(label, "muted")], [(f"{theory:>7}{value:>9}", "text")], width)
            for (label, theory), value in zip(rows, measured, strict=True)
        ),
    ]


def findings_panel(frame: Frame, width: int, height: int) -> list[Line]:
    found, inner, room = frame.of_tally("statistics", statistics), width - 4, height - 2
    verdict, missing = _verdict(frame, inner), wrap(text, inner) if (text := _missing(frame)) else []
    forms = [wrap(form, inner) for form in _variety(frame, found)]
    choices = [*([*form, *verdict, *missing] for form in forms), *([*form, *verdict] for form in forms)]
    lines = next((choice for choice in choices if len(choice) <= room), verdict)
    if room - len(lines) >= 2:
        figures = _figures(frame, found, min(inner, FIGURES_WIDTH))[: room - len(lines)]
        lines = [*lines, *[[]] * (room - len(lines) - len(figures)), *figures]
    return boxed(lines, width, height, "What the draws say")
