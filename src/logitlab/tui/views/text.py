"""A text tinted by surprisal, and the chain rule over it."""

import math
from collections.abc import Iterator
from itertools import takewhile

from logitlab.core.information import bits
from logitlab.display.numbers import MISSING, fixed, log_probability, percent
from logitlab.display.text import pad, printable, spelled, visible
from logitlab.experiment.text_score import score_text
from logitlab.reports.score import score_report
from logitlab.text.score import Score, TokenScore, Total, text_pieces
from logitlab.tui import actions
from logitlab.tui.charts.axes import share_axis
from logitlab.tui.charts.histogram import draws_histogram
from logitlab.tui.frame import Frame
from logitlab.tui.lab import Lab
from logitlab.tui.panels.footer import TEMPERATURE
from logitlab.tui.render.bars import bar
from logitlab.tui.render.lines import Line, beside, filled, fit, flow, selected, spread, window, wrap
from logitlab.tui.views.view import View

# Up to this many bits of surprisal. Bold and underline repeat what the colours say.
TINTS = ((1, "good"), (3, "text"), (6, "warning bold"), (float("inf"), "error bold underline"))
NEXT_WIDTH = 21
PROMPT_SHOWN = 300
CHART_ROWS = 10


def _tint(token: TokenScore) -> str:
    logprob = token.raw_logprob if token.logprob is None else token.logprob
    return "muted" if logprob is None else next(role for most, role in TINTS if -bits(logprob) <= most)


def _text(frame: Frame, tokens: list[TokenScore], width: int, most: int) -> list[Line]:
    source, at = frame.experiment.source, frame.experiment.position
    prompt = source.positions[source.text_start(at)].prompt
    words = printable(prompt[-PROMPT_SHOWN:], frame.ascii_only).split(" ")
    spans = [(" " * bool(place) + word, "muted") for place, word in enumerate(words)]
    for token in tokens:
        text = printable(token.text, frame.ascii_only)
        spans.append(
            (text or " ", f"{_tint(token)} reverse") if token.position == at else (text, _tint(token))
        )
    if not source.positions[at].chosen:
        spans.append((" ", "accent reverse"))
    lines = flow(spans, width)
    cursor = next((row for row, line in enumerate(lines) if any("reverse" in role for _, role in line)), 0)
    start = max(min(cursor - most // 2, len(lines) - most), 0)
    return lines[start : start + most]


def _cells(logprob: float | None, running: float, cut: bool = False) -> str:
    if logprob is None:
        return f"{MISSING:>7}{MISSING:>5}{MISSING:>9}"
    share = "cut" if cut else percent(math.exp(logprob))
    return f"{share:>7}{fixed(round(bits(0.0 - logprob), 1), 1):>5}{log_probability(running):>9}"


def _now(frame: Frame) -> str:
    """Samplers can only be run over a reply's own list, so their figures are shares of that."""
    experiment = frame.experiment
    changed = experiment.settings.active or any(experiment.edits.values())
    return "in list" if changed and frame.analysis.table.position.is_slice else "now"


def _chain_rule(frame: Frame, tokens: list[TokenScore], width: int, height: int) -> list[Line]:
    at, label = frame.experiment.position, min(width - 44, 20)
    cursor = next((row for row, token in enumerate(tokens) if token.position == at), len(tokens))
    start = max(min(cursor - (height - 1) // 2, len(tokens) - height + 1), 0)
    heading = f"{pad('token', label)}{'raw':>7} bits  product{_now(frame):>8} bits  product"
    lines: list[Line] = [[(f" {heading}", "muted")]]
    for token in tokens[start : start + height - 1]:
        raw = _cells(token.raw_logprob, token.raw_running)
        figures = f"{raw} {_cells(token.logprob, token.running, bool(token.cut_by))}"
        chosen = frame.experiment.source.positions[token.position].chosen
        name = pad(visible(spelled(token.token, chosen.piece if chosen else None), frame.ascii_only), label)
        line = [
            ("▸" if token.position == at else " ", "text"),
            (name, _tint(token).split()[0]),
            (figures, "text"),
        ]
        lines.append(selected(line) if token.position == at else line)
    if not tokens:
        keys = frame.key("next_token"), frame.key("force_token"), frame.key("stream")
        lines += wrap(
            "No token yet. {} takes a sampled one, {} forces the selected one, and {} lets it run.".format(
                *keys
            ),
            width,
            "muted",
        )
    return lines


def _candidates(frame: Frame, height: int) -> list[Line]:
    analysis = frame.analysis
    shown = window(len(analysis.table), int(analysis.order.places[frame.selected]), height - 1)
    indices = analysis.order.indices[shown.start : shown.stop]
    probs = analysis.theory.probs_of(indices).tolist()
    axis = share_axis(probs, frame.screen.log_scale)
    lines: list[Line] = [[(" choices here", "muted")]]
    for index, label, prob in zip(indices, frame.tokens(indices.tolist(), 9), probs, strict=True):
        cursor = index == frame.selected
        line = [(f"{'▸' if cursor else ' '}{pad(label, 9)}{percent(prob):>7} ", "text" if prob else "muted")]
        line.append((bar(axis.place(prob), NEXT_WIDTH - 18, frame.ascii_only), "theory"))
        lines.append(selected(fit(line, NEXT_WIDTH)) if cursor else line)
    return lines


def _totals(frame: Frame, tokens: list[TokenScore], width: int) -> list[Line]:
    raw, now = Total.of(each.raw_logprob for each in tokens), Total.of(each.logprob for each in tokens)
    key = [
        (" <1", TINTS[0][1]),
        (" <3", TINTS[1][1]),
        (" <6", TINTS[2][1]),
        (" ", "text"),
        ("6+", TINTS[3][1]),
        (" bits", "muted"),
    ]
    part = f" ({now.known} of {len(tokens)} known)" if now.known < len(tokens) else ""
    text = f"Perplexity: raw {fixed(raw.perplexity)}, {_now(frame)} {fixed(now.perplexity)}{part}"
    return [spread([(text if tokens else "", "text bold")], [("tint:", "muted"), *key], width)]


def _invitation(frame: Frame, width: int) -> list[Line]:
    ways = (
        ("prompt", "types a prompt. Until you choose a model, a built-in toy continues it."),
        ("model", "chooses a Hugging Face model or an OpenAI-compatible server."),
        ("open", "opens an API reply that has logprobs."),
    )
    about = "This view steps through a text: each token's probability, their product, and why answers differ."
    lines = wrap(f"{about} These logits belong to no text yet.", width)
    for name, does in ways:
        lines += [[], *beside([[(f" {frame.key(name)}", "accent bold")]], 4, wrap(does, width - 4))]
    return lines


def _draw(frame: Frame, width: int, height: int) -> list[Line]:
    experiment = frame.experiment
    source, start = experiment.source, experiment.source.text_start(experiment.position)
    first = source.positions[start]
    if not (first.prompt or first.prompt_ids or first.chosen):
        lines = _invitation(frame, width)
    else:
        key = source, experiment.settings, tuple(experiment.edits.items())
        passes = 4 * len(source.positions) + 200 * len(source.positions) // len(frame.analysis.table)
        found: Score | None = frame.later(
            "score", key, lambda progress: score_text(experiment, progress), passes
        )
        lines = _scored(
            frame, found, start, width, height if height < 3 * CHART_ROWS else height - CHART_ROWS - 1
        )
    if height - len(lines) > CHART_ROWS:
        lines += [[], *draws_histogram(frame, width, height - len(lines) - 1)]
    return lines


def _one_text(frame: Frame, found: Score | None, start: int) -> Iterator[TokenScore]:
    positions = frame.experiment.source.positions
    inside = takewhile(lambda at: at == start or not positions[at].starts_text, range(start, len(positions)))
    taken = {
        at: chosen
        for at in takewhile(lambda at: positions[at].chosen, inside)
        if (chosen := positions[at].chosen)
    }
    if found:
        return (token for token in found.tokens if token.position in taken)
    pieces = zip(taken.items(), text_pieces(list(taken.values())), strict=True)
    return (
        TokenScore(at, chosen.token, text, None, None, None, 0, 0, at == start)
        for (at, chosen), text in pieces
    )


def _scored(frame: Frame, found: Score | None, start: int, width: int, height: int) -> list[Line]:
    """Until the score is ready the text shows without figures, so that it never blinks out."""
    tokens = list(_one_text(frame, found, start))
    text = _text(frame, tokens, width, max(height // 3 - 1, 2))
    room = height - len(text) - 1 - (height > 14)
    rows = room if not frame.table_shown else min(room, max(len(tokens) + 1, 3))
    rule_width = width if frame.table_shown else min(width - NEXT_WIDTH - 1, 62)
    table = _chain_rule(frame, tokens, rule_width, rows) if found else frame.waiting(rows)
    if not frame.table_shown:
        table = beside(filled(table, rows), rule_width + 1, _candidates(frame, rows))
    return [*text, *[[]] * (height > 14), *table, *_totals(frame, tokens if found else [], width)]


def _play(lab: Lab) -> None:
    (actions.drawing.toggle_stream if lab.store.streaming else actions.text.toggle_writing)(lab)


VIEW = View(
    lambda frame: "Text and the chain rule",
    _draw,
    (
        ("next_token", "next"),
        ("force_token", "force"),
        ("back", "back"),
        ("stream", "run"),
        ("prompt", "prompt"),
        ("previous_position next_position", "position"),
        ("ask", "ask"),
        ("least_certain", "least certain"),
        ("model", "model"),
        TEMPERATURE,
    ),
    lambda analysis, screen, progress: score_report(score_text(analysis.experiment, progress)),
    {"stream": _play},
)
