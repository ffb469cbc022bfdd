"""Whole answers as a tree, with sampled runs flowing down it."""

from functools import partial

import numpy as np

from logitlab.answering.merged import Node
from logitlab.answering.sampled import run_uniforms
from logitlab.answering.survey import Survey
from logitlab.core.fit import fit_p_value, noise_band
from logitlab.core.progress import Progress
from logitlab.display.numbers import counted, percent, points
from logitlab.display.text import clip, printable
from logitlab.experiment.analysis import Analysis
from logitlab.experiment.exploring import instant_model, latest_survey, survey_from, survey_key, tree_now
from logitlab.experiment.state import Experiment
from logitlab.models.generate import prefix_at
from logitlab.reports.answer_tree import UNEXPLORED_MARK
from logitlab.reports.answers import (
    BIAS_STOPS_EARLY,
    CONDITIONAL,
    agreement_sentence,
    answers_report,
    fork_sentence,
    ranks_phrase,
    search_sentence,
)
from logitlab.reports.report import Report
from logitlab.reports.sentences import fit_sentence
from logitlab.tui.frame import Frame
from logitlab.tui.panels.footer import TEMPERATURE
from logitlab.tui.render.lines import WAITING, Line, filled, wrap
from logitlab.tui.screen import Screen
from logitlab.tui.views.answers import moves
from logitlab.tui.views.answers.options import CURSOR, EVERY_ANSWER, for_new_text, root_at, scope_of
from logitlab.tui.views.answers.rows import tree_height, tree_lines
from logitlab.tui.views.text import history_warnings, invitation
from logitlab.tui.views.view import OwnDraw, View

QUICK_TOKENS = 1500  # this many steps of the toy model's runs take no longer than a keypress should
ONE_LINE = 68  # columns that hold the sentence about the cursor
ROOMY = 20  # rows from which every finding is told


def _draw(frame: Frame, width: int, height: int) -> list[Line]:
    experiment, screen = frame.experiment, frame.screen
    if not experiment.source.has_text(experiment.position):
        return invitation(frame, "This view draws the tree of a model's whole answers.", width)
    at, scope = root_at(screen, experiment), scope_of(screen, experiment)
    is_quick = bool(instant_model(experiment.source)) and scope.runs * scope.max_tokens <= QUICK_TOKENS
    key = survey_key(experiment, at, scope)
    found = frame.figures.get("answers", key, partial(survey_from, experiment, at, scope), is_quick)
    if not (shown := found or latest_survey(experiment)) or shown.prefix != prefix_at(experiment.source, at):
        return frame.waiting(height)
    findings = _findings(frame, shown, width, height)
    pointed_rows = 1 if width >= ONE_LINE else 2
    room = height - len(findings) - pointed_rows
    root = moves.shown_tree(
        screen, experiment, shown, lambda tree: tree_height(tree, width, frame.ascii_only) <= room
    )
    if not found:  # theory for the branches on screen comes at once, and the runs and new ranks follow
        inputs = key, [node.tokens for node in root.walk()]
        root = (
            frame.figures.get("answers_shown", inputs, lambda _: tree_now(experiment, at, root), True) or root
        )
    cursor = moves.cursor_in(root, screen, experiment)
    listed = sum(not node.children for node in root.walk())
    about = (
        f"{listed} of {len(shown.every):,} answers; {frame.key('toggle')}: all"
        if listed < len(shown.every)
        else ""
    )
    lines = tree_lines(
        frame,
        root,
        shown.prompt,
        cursor,
        shown.fork,
        width,
        room,
        press=moves.click,
        awaits_runs=not found,
        about=about,
    )
    if not found:
        return lines
    pointed = filled(wrap(_pointed(cursor, shown, pointed_rows * (width - 8) + 8), width), pointed_rows)
    return [*filled(lines, min(room, len(lines) + 1)), *pointed, *findings]


def _pointed(cursor: Node, found: Survey, width: int) -> str:
    """Theory against measured for the node under the cursor; at the root, where the runs part."""
    runs = found.sampled.runs
    if not cursor.tokens:
        return fork_sentence(found.fork, runs) if found.fork else ""
    theory = cursor.probability or 0.0
    band = float(noise_band(np.array([theory]), runs)[0])
    figures = (
        f"{percent(theory)} {points(band, '±')}, measured {percent(cursor.count / runs)}"
        if runs
        else percent(theory)
    )
    text = clip(printable((cursor.before + cursor.text).strip()), width - len(figures) - 11)
    return f'"{text}": theory {figures}'


def _unexplored_sentence(frame: Frame, found: Survey) -> str:
    runs, lost = found.sampled.runs, found.unexplored_runs
    sentence = (
        f"{UNEXPLORED_MARK} Not explored: {percent(found.likeliest.unexplored_mass)} of the probability"
    )
    if lost:
        sentence += f", {lost:,} of {counted(runs, 'run')}"
    if frame.experiment.source.writer and (lost or not runs):
        sentence += f"; {frame.key('draw_batch')} explores"
    return f"{sentence}."


def _findings(frame: Frame, found: Survey, width: int, height: int) -> list[Line]:
    """What matters most comes first, and a short screen has only that."""
    runs, search, said = found.sampled.runs, found.likeliest, list[tuple[str, str]]()
    if search.unexplored_mass:
        said.append((_unexplored_sentence(frame, found), "warning"))
    if found.conditional:
        said.append((f"{CONDITIONAL}.", "warning"))
    if found.bias_stops_early:
        said.append((f"{BIAS_STOPS_EARLY}.", "warning"))
    if any(edits.added for edits in frame.experiment.edits.values()):
        said.append(("Tokens that you added are left out: the model cannot go on from them.", "warning"))
    said += [(warning, "warning") for warning in history_warnings(frame)]
    if search.ran_out:
        said.append((f"Out of budget: {ranks_phrase(found)}.", "warning"))
    if runs and not found.unexplored_runs:
        said.append((agreement_sentence(found), "text"))
    if found.can_be_tested and height >= ROOMY:
        fit = f"{fit_sentence(fit_p_value(found.tally), found.tally)}." if frame.has_scipy() else WAITING
        said.append((fit, "text"))
    if found.listed and not search.ran_out:
        said.append((search_sentence(found), "muted"))
    lines: list[Line] = []
    for sentence, role in said:
        more = wrap(sentence, width, role)
        if role == "warning" or len(lines) + len(more) <= (height // 5 if height >= ROOMY else height // 10):
            lines += more
    return lines


def _title(frame: Frame) -> str:
    experiment = frame.experiment
    if not experiment.source.has_text(experiment.position):
        return "Whole answers"
    scope = scope_of(frame.screen, experiment)
    which = "Every answer" if EVERY_ANSWER.of(frame.screen, experiment) else "Likeliest answers"
    return f"{which}; {counted(scope.runs, 'run')} of up to {counted(scope.max_tokens, 'token')}"


def _explains(frame: Frame) -> str:
    advice = f"{frame.key('cooler')}/{frame.key('hotter')} to spread the runs"
    has_text = frame.experiment.source.has_text(frame.experiment.position)
    return f"Answers that begin alike share a branch. Try {advice if has_text else frame.key('prompt')}."


def _report(analysis: Analysis, screen: Screen, progress: Progress) -> Report:
    experiment = analysis.experiment
    found = survey_from(experiment, root_at(screen, experiment), scope_of(screen, experiment), progress)
    return answers_report(found, experiment.source.name)


def _last_run(frame: Frame) -> OwnDraw | None:
    """Only for the toy model, whose runs are always up to date."""
    experiment, screen = frame.experiment, frame.screen
    scope = scope_of(screen, experiment)
    # A run leaves out a typed history, and so may meet other shares than the strip's.
    is_on_strip = root_at(screen, experiment) == experiment.position and experiment.history is None
    if not (instant_model(experiment.source) and scope.runs and is_on_strip):
        return None
    first = run_uniforms(experiment.seed, scope.runs - 1, scope.max_tokens)[0]
    return OwnDraw(f"Run {scope.runs:,}", "its first random number picks its first branch", float(first))


def _study_view(experiment: Experiment) -> View | None:
    if not experiment.study:
        return None
    from logitlab.tui.views.answers import study

    return study.VIEW


VIEW = View(
    _title,
    _draw,
    (
        TEMPERATURE,
        ("draw_one", "one run"),
        ("draw_batch", "more"),
        ("type_value", "go there"),
        ("toggle", "all"),
        ("rename", "read"),
        ("ask", "ask from here"),
        ("zoom", "zoom"),
        ("prompt", "prompt"),
        ("export", "export"),
    ),
    _report,
    moves.ACTIONS,
    explains=_explains,
    wants_room=True,
    needs_text=True,
    teaches_with_strip=True,
    own_draw=_last_run,
    cursors=(CURSOR,),
    for_new_text=for_new_text,
    instead=_study_view,
)
