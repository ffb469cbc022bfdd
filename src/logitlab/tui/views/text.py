"""A text tinted by surprisal, and the chain rule over it."""

import math
from functools import partial

from logitlab.core.information import bits
from logitlab.display.numbers import MISSING, chance, fixed, log_probability, percent_to
from logitlab.display.text import clip, clip_start, pad, printable, spelled, visible
from logitlab.experiment.exploring import text_number
from logitlab.experiment.state import Experiment
from logitlab.experiment.text_score import loop_cures, passage_of, score_text
from logitlab.models.generate import start_text
from logitlab.models.toy import DEFAULT_PROMPT, ToyModel
from logitlab.reports.blame import blame_sentence, blamed, safe_sentence
from logitlab.reports.loops import loop_sentences
from logitlab.reports.shared_text import shared_text_report
from logitlab.sampling.catalog import SAMPLERS
from logitlab.sampling.labels import state_label
from logitlab.text import tree
from logitlab.text.blame import blame, safe_values
from logitlab.text.score import Score, TokenScore, Total, texts
from logitlab.text.source import text_pieces
from logitlab.tui.actions.drawing import toggle_stream
from logitlab.tui.actions.models import begin_text
from logitlab.tui.actions.text import go_to_branch, toggle_writing
from logitlab.tui.charts.histogram import bars_axis
from logitlab.tui.charts.tinted_text import going_to, tint_key, tint_of, tinted_text, with_key
from logitlab.tui.frame import FEW_TOKENS, Frame, OwnDraw
from logitlab.tui.lab import Lab
from logitlab.tui.panels.footer import ASK, PLAY, TEMPERATURE, ZOOM
from logitlab.tui.panels.rows import labels_and_width, token_row
from logitlab.tui.render.bars import bar
from logitlab.tui.render.lines import WAITING, Line, beside, filled, flow, paragraphs, window, wrap
from logitlab.tui.screen import TEXT_RUN
from logitlab.tui.targets import clickable, list_row, running
from logitlab.tui.views.view import View

LEVELS = (1, 3, 6)  # bits of surprisal, at which the tint changes
LABEL_WIDTH, SHARE_WIDTH, FIGURES_WIDTH = 10, 7, 21
ROOM_FOR_SAFE = 17  # rows from which it says how far each sampler can go
POSITION_TOKENS = 100  # running a chain at all is counted as a pass over this many tokens
SHARED_SHOWN = 12  # cells of what another branch has in common with this one
NO_MODEL_HINTS = (("type_value", "start the toy"), ("prompt", "prompt"), ("model", "model"), ("open", "open"))
HINTS = (
    ("next_token", "next"), PLAY, ASK[0], ("force_token", "force"), ("back", "back"), ("prompt", "prompt"),
    ("next_branch", "branch"),
    ("previous_position next_position", "position"), ASK[1], ("reply", "reply"),
    ("least_certain", "least certain"), ("model", "model"), TEMPERATURE, ZOOM,
)  # fmt: skip


def is_bare(experiment: Experiment) -> bool:
    """Whether these are logits that no token was taken from, and that no model can go on from."""
    source = experiment.source
    return not (source.writer or source.positions[source.text_start(experiment.position)].chosen)


def start_toy(lab: Lab) -> None:
    begin_text(lab, start_text(ToyModel(), DEFAULT_PROMPT))


def history_warning(frame: Frame) -> str:
    is_left_out = frame.experiment.history is not None and frame.experiment.settings.reads_history
    return "Your typed history is left out: a text's own tokens are its history." if is_left_out else ""


def invitation(frame: Frame, width: int) -> list[Line]:
    start = frame.keyed('{type_value} starts a toy model on "the cat". {undo} brings this table back.')
    other = frame.keyed("{prompt} types your own sentence, and {model} chooses a real model.")
    return [[], running("type_value", [(start, "accent bold")]), *wrap(other, width), []]


def _tint(token: TokenScore) -> str:
    logprob = token.raw_logprob if token.logprob is None else token.logprob
    return "muted" if logprob is None else tint_of(-bits(logprob), LEVELS)


def _now_label(frame: Frame) -> str:
    """Samplers can only be run over a reply's own list, so their figures are shares of that."""
    experiment = frame.experiment
    changed = not experiment.settings.is_raw or any(experiment.edits.values())
    return "in list" if changed and frame.analysis.table.position.is_slice else "now"


def _name(frame: Frame, token: TokenScore) -> str:
    chosen = frame.experiment.source.positions[token.position].chosen
    return visible(spelled(token.token, chosen.piece if chosen else None), frame.ascii_only)


def _share(logprob_nats: float) -> str:
    return chance(math.exp(logprob_nats)) if logprob_nats > -600 else log_probability(logprob_nats)


def _product_line(frame: Frame, tokens: list[TokenScore], width: int) -> Line:
    """Up to the cursor. Factors that do not fit are multiplied into the first."""
    here = frame.experiment.position
    known = [each for each in tokens if each.position <= here and each.logprob is not None]

    def factor(token: TokenScore) -> tuple[str, str]:
        share, sign = _share(token.logprob or 0.0), "" if token is known[0] else " × "
        return f"{sign}{share} {clip(_name(frame, token), 12)}", _tint(token).split()[0]

    lines: list[Line] = [[]]
    for start in range(max(len(known) - width // 9, 0), len(known)):
        earlier = [(f"{_share(known[start - 1].running)} (first {start})", "muted")] if start else []
        result = (f" = {_share(known[-1].running)}", "text bold")
        if len(lines := flow([*earlier, *map(factor, known[start:]), result], width)) == 1:
            break
    return lines[0]


def _cells(logprob: float | None, running: float, cut: bool = False) -> str:
    if logprob is None:
        return f"{MISSING:>7}{MISSING:>5}{MISSING:>9}"
    share = "cut" if cut else percent_to(math.exp(logprob), 1)
    return f"{share:>7}{fixed(round(bits(0.0 - logprob), 1), 1):>5}{log_probability(running):>9}"


def _notes(found: Score, tokens: list[TokenScore]) -> tuple[str, dict[int, str]]:
    """The heading of the last column and its cells: a sampler's state, and the turns of a loop."""
    carried = [SAMPLERS[name].carries for name, _ in tokens[0].state]
    cells = {}
    for token in tokens:
        words = [fixed(value).rjust(5) for _, value in token.state]
        if looping := found.loop_at(token.position):
            words.append(f"turn {looping.loop.turn_at(token.position)}")
        cells[token.position] = " ".join(words)
    return " ".join(f"{each.name:>5}" for each in carried if each), cells


def _rule_table(frame: Frame, found: Score, tokens: list[TokenScore], width: int, height: int) -> list[Line]:
    """Short of room, the raw share stands without its bits and its product."""
    at, (notes_heading, notes) = frame.experiment.position, _notes(found, tokens)
    room = width - 3 - FIGURES_WIDTH - max(map(len, (notes_heading, *notes.values())))
    raw_width = FIGURES_WIDTH if room >= FIGURES_WIDTH + LABEL_WIDTH else SHARE_WIDTH
    label = min(max(room - raw_width, 5), 2 * LABEL_WIDTH)
    cursor = next((row for row, token in enumerate(tokens) if token.position == at), len(tokens))
    start = max(min(cursor - (height - 1) // 2, len(tokens) - height + 1), 0)
    heading = (
        pad("token", label) + "    raw bits  product"[:raw_width] + f"{_now_label(frame):>8} bits  product"
    )
    lines: list[Line] = [[(f" {heading} {notes_heading}".rstrip(), "muted")]]
    for token in tokens[start : start + height - 1]:
        raw = _cells(token.raw_logprob, token.raw_running)[:raw_width]
        line = [
            (pad(_name(frame, token), label), _tint(token).split()[0]),
            (f"{raw} {_cells(token.logprob, token.running, bool(token.cut_by))}", "text"),
            (f" {notes[token.position]}".rstrip(), "accent"),
        ]
        lines.append(list_row(line, token.position == at, width, going_to(token.position)))
    return lines


def _choices(frame: Frame, width: int, height: int) -> list[Line]:
    """The tokens that can come at the position on screen."""
    analysis = frame.analysis
    shown = window(frame.listed, frame.cursor_row, height - 1)
    indices = analysis.order.indices[shown.start : shown.stop]
    probs = analysis.theory.probs_of(indices).tolist()
    labels, label_width = labels_and_width(frame, indices, LABEL_WIDTH)
    axis, lines = bars_axis(frame, probs), [[(" choices here", "muted")]]
    for index, label, prob in zip(indices.tolist(), labels, probs, strict=True):
        line = [(f"{pad(label, label_width)}{percent_to(prob, 1):>7} ", "text" if prob else "muted")]
        line.append((bar(axis.place(prob), width - label_width - 9), "theory"))
        lines.append(token_row(frame, index, line, width))
    return lines


def _totals(frame: Frame, tokens: list[TokenScore], width: int) -> list[Line]:
    raw, now = Total.of(each.raw_logprob for each in tokens), Total.of(each.logprob for each in tokens)
    part = f" ({now.known} of {len(tokens)} known)" if now.known < len(tokens) else ""
    text = f"Perplexity: raw {fixed(raw.perplexity)}, {_now_label(frame)} {fixed(now.perplexity)}{part}"
    stages = frame.analysis.theory.stages
    state = ", ".join(f"{each.step.sampler.label} {label}" for each in stages if (label := state_label(each)))
    step = next((token.left_out for token in tokens if token.left_out), None)
    not_run = f"The {step.sampler.label} penalty is not run: it needs true logits." if step else ""
    return [
        *paragraphs([state and f"Carried into this position: {state}"], width),
        *(with_key([[(text, "text bold")]], tint_key("surprise, bits", LEVELS), width) if tokens else [[]]),
        *paragraphs([not_run, history_warning(frame)], width, "warning"),
    ]


def _loop(frame: Frame, found: Score, width: int) -> list[Line]:
    """At a looping position, or at the open one that follows it."""
    experiment, at = frame.experiment, frame.experiment.position
    if not (looping := found.loop_at(at if experiment.source.positions[at].chosen else at - 1)):
        return paragraphs((loop_sentences(each)[0] for each in found.loops[-1:]), width, "warning")
    key = experiment.source, found.settings, tuple(experiment.edits.items()), looping.loop
    cures = frame.figures.get("cures", key, partial(loop_cures, experiment, looping.loop))
    first, *rest = loop_sentences(looping, cures or ())
    rest += [] if cures is not None else [f"Finding what would break it{WAITING}"]
    return wrap(first, width, "warning") + paragraphs(rest, width)


def _survival(frame: Frame, found: Score, key: object, width: int, height: int) -> list[Line]:
    """Whether the text survives the samplers. The temperature alone is told by the product."""
    experiment = frame.experiment
    if not found.current.known or all(step.name == "temperature" for step in found.settings.active):
        return []
    text = experiment.source, tuple(experiment.edits.items())
    passage = frame.figures.get("passage", text, lambda _: passage_of(experiment))
    steps = frame.figures.get("blame", key, partial(blame, passage, found)) if passage else None
    # It keeps two rows while the blame is worked out, so that the table above holds still.
    lines = wrap(
        blame_sentence(found, steps or ()), width, "warning" if blamed(found, steps or ()) else "text"
    )
    lines = filled(lines, max(len(lines), 2))
    # The search takes dozens of passes over the text, so it waits for a user who zooms or turns a sampler.
    if not passage or height < ROOM_FOR_SAFE or not (frame.screen.zoom or frame.store.focus == "samplers"):
        return lines
    limits = frame.figures.get("safe", key, partial(safe_values, passage, found.settings))
    return lines + (
        frame.waiting(3) if limits is None else filled(wrap(safe_sentence(limits), width, "muted"), 3)
    )


def _branch(frame: Frame, branch: tree.Branch, width: int) -> Line:
    """Another branch, from where it leaves this one."""
    fork = tree.shared_length(tree.route(frame.experiment.source.positions), tree.route(branch))
    pieces = text_pieces([position.chosen for position in branch if position.chosen])
    before, after = (printable("".join(part), frame.ascii_only) for part in (pieces[:fork], pieces[fork:]))
    shared, rest = clip_start(before.lstrip(), SHARED_SHOWN), after if before else after.lstrip()
    line = [(frame.key("next_branch"), "accent bold"), (f" other branch: {shared}", "muted"), (rest, "text")]
    return clickable(line, lambda lab, _: go_to_branch(lab, tree.moved_to(lab.experiment.source, branch)))


def _draw(frame: Frame, width: int, height: int) -> list[Line]:
    """Until the score is ready the text shows without figures, so that it never blinks out."""
    experiment, source = frame.experiment, frame.experiment.source
    if is_bare(experiment):
        lines = [*invitation(frame, width), *tinted_text(frame, lambda at: "accent", width, 2)]
        return lines + _choices(frame, width, height - len(lines))
    key = source, experiment.settings, tuple(experiment.edits.items())
    is_quick = len(source.positions) * (len(frame.analysis.table) + POSITION_TOKENS) <= FEW_TOKENS
    found = frame.figures.get("score", key, partial(score_text, experiment), is_quick or None)
    taken = next((text for text in texts(source) if source.text_start(experiment.position) in text), {})
    tokens = [token for token in found.tokens if token.position in taken] if found else []
    tints = dict.fromkeys(taken, "muted") | {token.position: _tint(token) for token in tokens}
    below = _totals(frame, tokens, width)
    if found:
        below[:0] = _loop(frame, found, width) or _survival(frame, found, key, width, height)
    above = tinted_text(frame, lambda at: tints.get(at, "accent"), width, max((height - len(below)) // 3, 2))
    above += [_branch(frame, branch, width) for branch in source.branches[: (height - len(below)) // 6]]
    above += [_product_line(frame, tokens, width)] if taken and height - len(below) > 7 else []
    rows, left = max(height - len(above) - len(below), 0), width * 5 // 8
    if not taken:
        how = "{next_token} takes a sampled one, {force_token} the selected one, and {stream} plays on."
        table = wrap(frame.keyed(f"No token yet. {how}"), left - 2, "muted")
    else:
        table = _rule_table(frame, found, tokens, left - 2, rows) if found else frame.waiting(rows)
    return [*above, *filled(beside(table, left, _choices(frame, width - left, rows)), rows), *below]


def _title(frame: Frame) -> str:
    source = frame.experiment.source
    branches = tree.in_order(source) if source.branches else []
    which = f", branch {branches.index(source.positions) + 1} of {len(branches)}" if branches else ""
    run = TEXT_RUN.of(frame.screen, frame.experiment)
    return f"Text and the chain rule{f', answer {run + 1}' if run else ''}{which}"


def _explains(frame: Frame) -> str:
    experiment, about = frame.experiment, "A text's chance is its tokens' chances multiplied."
    if not experiment.settings.is_raw and experiment.source.positions[0].chosen:
        return f'Chances multiply. "raw" is the model\'s own, "{_now_label(frame)}" after the samplers.'
    return about if is_bare(experiment) else about + " Try {next_token}, then {back} and {force_token}."


def _next_draw(frame: Frame) -> OwnDraw | None:
    experiment = frame.experiment
    if not experiment.source.writer or experiment.source.positions[experiment.position].chosen:
        return None
    meaning = frame.keyed("{next_token} takes the token that this random number lands on")
    return OwnDraw("The next draw", meaning, text_number(experiment, TEXT_RUN.of(frame.screen, experiment)))


def _enter(lab: Lab) -> None:
    (start_toy if is_bare(lab.experiment) else lab.commands["type_value"].action)(lab)


def _play(lab: Lab) -> None:
    (toggle_stream if lab.store.streaming else toggle_writing)(lab)


VIEW = View(
    _title,
    _draw,
    lambda frame: NO_MODEL_HINTS if is_bare(frame.experiment) else HINTS,
    lambda analysis, screen, progress: shared_text_report(analysis.experiment, progress),
    {"stream": _play, "type_value": _enter},
    explains=_explains,
    shows_replay=True,
    own_draw=_next_draw,
)
