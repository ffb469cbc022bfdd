"""Theory against measured in a few figures, and one sentence on whether the gap is noise."""

from logitlab.core import fit
from logitlab.core.information import perplexity
from logitlab.display.numbers import MISSING, fixed, percent, whole
from logitlab.experiment.analysis import statistics
from logitlab.reports.sentences import fit_sentence, information
from logitlab.tui.frame import Frame
from logitlab.tui.render.lines import WAITING, Line, boxed, spread, wrap


def _size(value: float) -> str:
    return fixed(value, 1 if value < 10 else 0) if value < 1000 else whole(round(value), 7)


def verdict_lines(frame: Frame, width: int) -> list[Line]:
    tally = frame.tally
    found = frame.of_tally("fit", lambda counts: (fit.fit_p_value(counts),)) if frame.has_scipy() else None
    if not tally or not found:
        return [[(f"Testing the fit{WAITING}", "muted")]]
    (p_value,) = found
    role = "muted" if p_value is None else "good" if p_value >= fit.LEVEL else "warning bold"
    return wrap(fit_sentence(p_value, tally), width, role)


def statistics_panel(frame: Frame, width: int, height: int) -> list[Line]:
    analysis, tally, unit = frame.analysis, frame.tally, frame.screen.unit
    entropy = analysis.theory.entropy_nats
    found = frame.of_tally("statistics", statistics)
    measured = dict.fromkeys(("entropy", "perplexity", "distinct", "kl"), MISSING if found else WAITING)
    if tally and found and found.entropy_nats is not None and found.kl_nats is not None:
        measured = {
            "entropy": information(found.entropy_nats, unit, 2),
            "perplexity": _size(perplexity(found.entropy_nats)),
            "distinct": whole(len(tally.seen), 7),
            "kl": information(found.kl_nats, unit),
        }
    never = percent(fit.never_drawn(analysis.theory.prob(frame.selected), analysis.draws))
    # (rank, label, theory, measured): the highest ranks go first when rows are short.
    figures = [
        (0, f"entropy ({unit})", information(entropy, unit, 2), measured["entropy"]),
        (4, "perplexity", _size(perplexity(entropy)), measured["perplexity"]),
        (1, "distinct tokens", _size(found.expected_distinct) if found else WAITING, measured["distinct"]),
        (3, "KL from theory", "", measured["kl"]),
    ]
    verdict = verdict_lines(frame, width - 4)
    lines = [
        spread([(label, "text")], [(f"{theory:>7}{value:>9}", "text")], width - 4)
        for rank, label, theory, value in figures
        if rank < height - 2 - len(verdict)
    ]
    if height - 2 - len(verdict) > 2:
        lines.append([(f'"{frame.token(frame.selected, width - 27)}" never drawn: {never}', "text")])
    return boxed([*lines, *verdict], width, height, "Statistics", corner="theory measured")
