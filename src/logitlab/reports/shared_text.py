"""A text to share: its prompt, settings and branches, with only the top alternatives at each position."""

import math
from dataclasses import replace
from typing import Any

from logitlab.answering.answer import Answer
from logitlab.answering.merged import merged
from logitlab.core.distribution import Distribution
from logitlab.core.progress import Progress, silent
from logitlab.experiment.edits import with_text
from logitlab.experiment.state import Experiment
from logitlab.experiment.text_score import score_text
from logitlab.reports.answer_tree import tree_data, tree_drawing
from logitlab.reports.report import Report
from logitlab.reports.score import score_report
from logitlab.sampling.labels import chain_label
from logitlab.sampling.steps import chain_text
from logitlab.text import tree
from logitlab.text.rankings import ranking
from logitlab.text.source import Position

ALTERNATIVES = 5


def shared_text_report(experiment: Experiment, progress: Progress = silent) -> Report:
    """The chain rule's report, and what a reader needs to follow it without the logits."""
    source, settings = experiment.source, experiment.settings
    scored = score_text(experiment, progress)
    report = score_report(scored)
    tokens = []
    for row in report.data["tokens"]:
        progress("Listing the alternatives")
        tokens.append({**row, "alternatives": _alternatives(source.positions[row["position"]])})
    prompt = source.positions[0].prompt
    data = {
        "model": source.name,
        "prompt": prompt,
        "engine": settings.engine.name,
        "chain": chain_text(settings.active),
        **report.data,
        "tokens": tokens,
    }
    summary = [f"Settings: {chain_label(settings)}.", *report.summary]
    if scored.texts != 1 and not source.branches:
        return replace(report, data=data, summary=summary)
    every = (_answer(experiment, branch, progress) for branch in (source.positions, *source.branches))
    answers = [answer for answer in every if answer.tokens]
    root = merged([answer for answer in answers if not _only_begins(answer, answers)])
    data |= {
        "answers": [{"text": each.text, "ended": each.ended} for each in answers],
        "tree": tree_data(root),
    }
    texts = [f'Prompt: "{prompt}"', *(f'Answer: "{answer.text}"' for answer in answers)]
    drawing = list(tree_drawing(root, prompt, None)) if source.branches else []
    return replace(report, data=data, summary=[*texts, *summary], drawing=drawing)


def _alternatives(position: Position) -> list[dict[str, Any]]:
    """With the model's own probabilities, before any edit or sampler."""
    if not position.alternatives:
        return []
    raw = Distribution(ranking(position).whole)
    top = raw.indices[:ALTERNATIVES]
    mass = position.covered or 1.0
    return [
        {"token": position.tokens[index], "raw_probability": prob * mass}
        for index, prob in zip(top.tolist(), raw.probs_of(top).tolist(), strict=True)
    ]


def _answer(experiment: Experiment, branch: tree.Branch, progress: Progress) -> Answer:
    source = experiment.source
    there = experiment if branch is source.positions else with_text(experiment, tree.moved_to(source, branch))
    scored = [token.logprob for token in score_text(there, progress).tokens]
    logprobs = () if None in scored else tuple(logprob or 0.0 for logprob in scored)
    last = branch[-1]
    ended = last.chosen is not None and last.chosen.index in last.stops
    return Answer(
        tuple(each.chosen for each in branch if each.chosen), 0, math.fsum(logprobs), ended, logprobs
    )


def _only_begins(answer: Answer, answers: list[Answer]) -> bool:
    return any(each is not answer and each.tokens[: len(answer.tokens)] == answer.tokens for each in answers)
