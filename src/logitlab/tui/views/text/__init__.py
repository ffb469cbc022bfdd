"""A text tinted by surprisal, and the chain rule over it."""

from collections.abc import Iterator
from functools import partial

from logitlab.display.numbers import fixed, percent
from logitlab.display.text import pad, printable
from logitlab.experiment.exploring import instant_model
from logitlab.experiment.text_score import loop_cures, score_text
from logitlab.models.generate import text_uniform
from logitlab.reports.loops import loop_sentences
from logitlab.reports.shared_text import shared_text_report
from logitlab.sampling.labels import state_label
from logitlab.text import tree
from logitlab.text.score import Score, TokenScore, Total, texts
from logitlab.text.source import text_pieces
from logitlab.tui import actions
from logitlab.tui.charts.axes import share_axis
from logitlab.tui.charts.histogram import draws_histogram
from logitlab.tui.charts.tinted_text import tinted_text
from logitlab.tui.frame import Frame
from logitlab.tui.lab import Lab
from logitlab.tui.panels.footer import TEMPERATURE
from logitlab.tui.render.bars import bar
from logitlab.tui.render.lines import (
    WAITING,
    Line,
    beside,
    filled,
    fit,
    line_width,
    selected,
    spread,
    window,
    wrap,
)
from logitlab.tui.render.targets import clickable
from logitlab.tui.views.text.chain_rule import TINTS, now_label, product_lines, rule_table, tint
from logitlab.tui.views.view import OwnDraw, View

NEXT_WIDTH = 21
SHARED_SHOWN = 12  # characters of what another branch has in common with this one
CHART_ROWS = 10
ROOM_FOR_BOTH = 40  # rows from which a long text still leaves the chart its place
ROOMY = 16  # rows above which the parts stand apart


def _candidates(frame: Frame, height: int) -> list[Line]:
    analysis = frame.analysis
    row = int(analysis.order.places[frame.selected])
    shown = window(max(analysis.table.possible, row + 1), row, height - 1)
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
    text = f"Perplexity: raw {fixed(raw.perplexity)}, {now_label(frame)} {fixed(now.perplexity)}{part}"
    figures, legend = [(text if tokens else "", "text bold")], [("  surprise:", "muted"), *key]
    lines = (
        [spread(figures, legend, width)] if line_width([*figures, *legend]) <= width else [figures, legend]
    )
    if any(token.is_unreliable for token in tokens):
        lines += wrap(
            "Unreliable: the repetition penalty needs logits, and these are logprobs.", width, "warning"
        )
    return lines + [line for warning in history_warnings(frame) for line in wrap(warning, width, "warning")]


def history_warnings(frame: Frame) -> list[str]:
    if frame.experiment.history is None or not frame.experiment.settings.reads_history:
        return []
    return ["Your typed history is left out: a text's own tokens are its history."]


def invitation(frame: Frame, about: str, width: int) -> list[Line]:
    ways = (
        ("prompt", "types a prompt. Until you choose a model, a built-in toy continues it."),
        ("model", "chooses a Hugging Face model or an OpenAI-compatible server."),
        ("open", "opens an API reply that has logprobs."),
    )
    lines = wrap(f"{about} These logits belong to no text yet.", width)
    for name, does in ways:
        lines += [[], *beside([[(f" {frame.key(name)}", "accent bold")]], 4, wrap(does, width - 4))]
    return lines


def _draw(frame: Frame, width: int, height: int) -> list[Line]:
    experiment, source = frame.experiment, frame.experiment.source
    if not source.has_text(experiment.position):
        about = "This view steps through a text: each token's probability, and their product."
        lines = invitation(frame, about, width)
    else:
        key = source, experiment.settings, tuple(experiment.edits.items())
        passes = 4 * len(source.positions) + 200 * len(source.positions) // len(frame.analysis.table)
        found = frame.later("score", key, lambda progress: score_text(experiment, progress), passes)
        lines = _scored(frame, found, width, height if height < ROOM_FOR_BOTH else height - CHART_ROWS - 1)
    if height - len(lines) > CHART_ROWS:
        lines += [[], *draws_histogram(frame, width, height - len(lines) - 1)]
    return lines


def _loop(frame: Frame, found: Score, width: int) -> list[Line]:
    """At a looping position, or at the open one that follows it."""
    experiment, at = frame.experiment, frame.experiment.position
    is_open = not experiment.source.positions[at].chosen
    if not (looping := found.loop_at(at - 1 if is_open else at)):
        return [line for each in found.loops[-1:] for line in wrap(loop_sentences(each)[0], width, "warning")]
    cures = frame.figures.get(
        "cures",
        (experiment.source, found.settings, tuple(experiment.edits.items()), looping.loop),
        lambda progress: loop_cures(experiment, looping.loop, progress),
    )
    first, *rest = loop_sentences(looping, cures or ())
    rest += [] if cures is not None else [f"Finding what would break it{WAITING}"]
    return [*wrap(first, width, "warning"), *(line for text in rest for line in wrap(text, width))]


def _branches(frame: Frame, width: int, most: int) -> list[Line]:
    """Each of the other branches, from where it leaves this one."""
    source = frame.experiment.source
    here, lines = tree.route(source.positions), list[Line]()
    for branch in source.branches[:most]:
        fork = tree.shared_length(here, tree.route(branch))
        pieces = text_pieces([position.chosen for position in branch if position.chosen])
        before, after = (
            printable("".join(part), frame.ascii_only) for part in (pieces[:fork], pieces[fork:])
        )
        shared = before if len(before) <= SHARED_SHOWN else f" …{before[-SHARED_SHOWN:]}"
        line = [
            (frame.key("next_branch"), "accent bold"),
            (f" other branch:{shared}", "muted"),
            (after, "text"),
        ]
        lines.append(clickable(fit(line, width), partial(_go_to_branch, branch)))
    return lines


def _go_to_branch(branch: tree.Branch, lab: Lab, column: int) -> None:
    actions.text.go_to_branch(lab, tree.moved_to(lab.experiment.source, branch))


def _state(frame: Frame) -> str:
    """What the samplers carry into the position on screen."""
    stages = frame.analysis.theory.stages
    return ", ".join(f"{each.step.sampler.label} {label}" for each in stages if (label := state_label(each)))


def _one_text(frame: Frame, found: Score | None, start: int) -> Iterator[TokenScore]:
    taken = next((text for text in texts(frame.experiment.source) if start in text), {})
    if found:
        return (token for token in found.tokens if token.position in taken)
    pieces = zip(taken.items(), text_pieces(list(taken.values())), strict=True)
    return (
        TokenScore(at, chosen.token, text, None, None, None, 0, 0, at == start)
        for (at, chosen), text in pieces
    )


def _scored(frame: Frame, found: Score | None, width: int, height: int) -> list[Line]:
    """Until the score is ready the text shows without figures, so that it never blinks out."""
    tokens = list(_one_text(frame, found, frame.experiment.source.text_start(frame.experiment.position)))
    is_roomy = height > ROOMY
    loop = _loop(frame, found, width) if found else []
    tints = {token.position: tint(token) for token in tokens}
    above = tinted_text(
        frame, lambda at: tints.get(at, "accent"), width, max((height - len(loop)) // 3 - 1, 2)
    )
    above += _branches(frame, width, 4 if is_roomy else 0 if loop else 1)
    if tokens and (is_roomy or len(loop) < 2):
        product = product_lines(frame, tokens, width, 3 if is_roomy else 1) if found else [[]]
        above += [[], *product, []] if is_roomy else product
    below = [*loop, *_totals(frame, tokens if found else [], width)]
    if state := _state(frame):
        below.insert(0, [(f"Carried into this position: {state}", "text")])
    rows = max(height - len(above) - len(below), 0)
    rows = min(rows, max(len(tokens) + 1, 3)) if frame.table_shown else rows
    rule_width = width if frame.table_shown else min(width - NEXT_WIDTH - 2, 76)
    table = rule_table(frame, found, tokens, rule_width, rows) if found else frame.waiting(rows)
    if found and not tokens:
        take, force, run = frame.key("next_token"), frame.key("force_token"), frame.key("stream")
        how = f"{take} takes a sampled one, {force} forces the selected one, and {run} lets it run."
        table = wrap(f"No token yet. {how}", rule_width, "muted")
    if not frame.table_shown:
        table = beside(filled(table, rows), rule_width + 2, _candidates(frame, rows))
    return [*above, *table[:rows], *below]


def _title(frame: Frame) -> str:
    source = frame.experiment.source
    branches = tree.in_order(source) if source.branches else []
    which = f", branch {branches.index(source.positions) + 1} of {len(branches)}" if branches else ""
    return f"Text and the chain rule{which}"


def _explains(frame: Frame) -> str:
    experiment, key = frame.experiment, frame.key
    about = "A text's chance is its tokens' chances multiplied."
    if not experiment.source.has_text(experiment.position):
        return f"{about} Try {key('prompt')}."
    if not experiment.settings.is_raw and experiment.source.positions[0].chosen:
        return f'Chances multiply. "raw" is the model\'s own, "{now_label(frame)}" after the samplers.'
    return f"{about} Try {key('next_token')}, then {key('back')} and {key('force_token')}."


def _next_draw(frame: Frame) -> OwnDraw | None:
    experiment, at = frame.experiment, frame.experiment.position
    if not instant_model(experiment.source) or experiment.draws or experiment.source.positions[at].chosen:
        return None
    meaning = f"{frame.key('next_token')} takes the token that this random number lands on"
    return OwnDraw("The next draw", meaning, text_uniform(experiment.seed, at))


def _play(lab: Lab) -> None:
    (actions.drawing.toggle_stream if lab.store.streaming else actions.text.toggle_writing)(lab)


VIEW = View(
    _title,
    _draw,
    (
        ("next_token", "next"),
        ("force_token", "force"),
        ("back", "back"),
        ("stream", "run"),
        ("next_branch", "branch"),
        ("prompt", "prompt"),
        ("previous_position next_position", "position"),
        ("ask", "ask"),
        ("least_certain", "least certain"),
        ("model", "model"),
        TEMPERATURE,
    ),
    lambda analysis, screen, progress: shared_text_report(analysis.experiment, progress),
    {"stream": _play},
    explains=_explains,
    needs_text=True,
    shows_replay=True,
    own_draw=_next_draw,
)
