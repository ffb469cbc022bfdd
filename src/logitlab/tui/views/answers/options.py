"""What the Answers view is asked to show."""

from dataclasses import replace
from typing import Any

from logitlab.answering.sampled import LENGTH, RUNS
from logitlab.answering.survey import Scope
from logitlab.experiment.exploring import instant_model
from logitlab.experiment.state import Experiment
from logitlab.text.tree import Route, begins, route
from logitlab.tui.screen import Option, Screen

MODEL_SCOPE = Scope(top=8, max_tokens=8, runs=20, budget=100)
TOY_SCOPE = Scope(top=12, max_tokens=12, runs=100)


def _indices(stored: Any, _: Experiment) -> tuple[int, ...] | None:
    return tuple(stored) if isinstance(stored, list) and all(type(each) is int for each in stored) else None


def _sizes(stored: Any, experiment: Experiment) -> tuple[int, ...] | None:
    sizes = _indices(stored, experiment) or ()
    is_valid = len(sizes) == 2 and 0 <= sizes[0] <= RUNS.high and 1 <= sizes[1] <= LENGTH.high
    return sizes if is_valid else None


ROOT = Option[Route]("answers_root", (), _indices)  # from position 0
CURSOR = Option[Route]("answers_cursor", (), _indices)  # from the root
SIZES = Option[tuple[int, ...]]("answers_sizes", (), _sizes)  # runs and tokens
EVERY_ANSWER = Option("answers_all", False, lambda stored, _: stored is True)


def root_at(screen: Screen, experiment: Experiment) -> int:
    """The position that the answers start from: where they were asked for, or else the text's start."""
    source, asked = experiment.source, ROOT.of(screen, experiment)
    at = min(len(asked), experiment.position) if begins(route(source.positions), asked) else 0
    return max(at, source.text_start(experiment.position))


def scope_of(screen: Screen, experiment: Experiment) -> Scope:
    usual = TOY_SCOPE if instant_model(experiment.source) else MODEL_SCOPE
    runs, max_tokens = SIZES.of(screen, experiment) or (usual.runs, usual.max_tokens)
    return replace(usual, runs=runs, max_tokens=max_tokens)


def for_new_text(screen: Screen, is_same_model: bool) -> Screen:
    """Runs that cost the toy nothing could cost a server thousands of requests."""
    screen = CURSOR.set(ROOT.set(screen, ()), ())
    return screen if is_same_model else SIZES.set(screen, ())
