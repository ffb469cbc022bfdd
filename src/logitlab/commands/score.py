"""The chain rule over a saved reply, or over a text under a model."""

from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from dataclasses import replace

from logitlab.commands.request import Request, RequestedModel, using_model
from logitlab.core.progress import Progress, silent
from logitlab.engines.notes import engine_notes
from logitlab.errors import LogitlabError
from logitlab.experiment.state import Experiment
from logitlab.experiment.text_score import loop_cures, passage_of, score_text
from logitlab.models.base import Model
from logitlab.models.chat import as_conversation, left_out, stream_answer
from logitlab.models.generate import writer_of
from logitlab.models.local.model import MAX_LOGITS
from logitlab.reports.heading import model_label
from logitlab.reports.report import Report
from logitlab.reports.score import LOOPS_TOLD, score_report
from logitlab.text.blame import blame, safe_values
from logitlab.text.caveats import refuse_left_out
from logitlab.text.conversation import Conversation, Prompt
from logitlab.text.source import Position, Source

USAGE = "Give a saved reply, or a model and a text: logitlab score --model toy --text 'the cat sat'"


def score(
    request: Request,
    model: RequestedModel | None = None,
    prompt: Prompt | None = None,
    text: str | None = None,
    progress: Progress = silent,
    keep: Conversation | None = None,
) -> Report:
    """Either the request has a source, or there is a model and a text or a conversation's last message.

    `keep` ends in an answer that a cure for a loop must spare, and is read by the model.
    """
    if request.source is not None and (text is not None or prompt or (model and not keep)):
        raise LogitlabError("a SOURCE goes without a model, --text and --prompt", hint=USAGE)
    if request.source is None and text is None and not isinstance(prompt, Conversation):
        raise LogitlabError("there is no text to score", hint=USAGE)
    if model is None and (keep or request.source is None):
        flag = "--keep" if keep else "--messages" if text is None else "--text"
        raise LogitlabError(f"{flag} needs a model", hint="Add --model or --url")
    if keep and not keep.answer:
        raise LogitlabError("--keep has no answer to keep", hint="End it with a message from the assistant")
    with using_model(model, progress) if model else nullcontext() as loaded:
        if loaded and request.source is None:
            experiment, notes = request.apply(Experiment(_read(loaded, prompt or "", text, progress)))
        else:
            experiment, notes = _opened(request, progress)
        scored, source = score_text(experiment, progress), experiment.source
        kept = _read(loaded, keep, None, progress) if loaded and keep and scored.loops else None
    if not scored.tokens:
        raise LogitlabError("no token was chosen in it, so there is no text", where=source.name, hint=USAGE)
    refuse_left_out(next((token.left_out for token in scored.tokens if token.left_out), None))
    notes = (*engine_notes(experiment.settings), *source.notes, *notes, *(kept.notes if kept else ()))
    if keep and not kept:
        notes += ("The text has no loop, so there is no cure for --keep to judge",)
    to_keep = passage_of(Experiment(kept)) if kept else None
    passage, loops = passage_of(experiment), [each.loop for each in scored.loops[-LOOPS_TOLD:]]
    return score_report(
        replace(scored, name=model_label(source.writer)) if loaded and source.writer else scored,
        notes,
        {loop: loop_cures(experiment, loop, progress, to_keep) for loop in loops},
        blame(passage, scored, progress),
        safe_values(passage, scored.settings, progress),
    )


def _opened(request: Request, progress: Progress) -> tuple[Experiment, tuple[str, ...]]:
    options = request.options._replace(allow_sampled_only=True)
    experiment, notes, content = request._replace(options=options).open(progress)
    if content is None:
        raise LogitlabError("it holds sampler settings, not logits", where=str(request.source), hint=USAGE)
    return experiment, notes


def _read(model: Model, prompt: Prompt, text: str | None, progress: Progress) -> Source:
    """A position for each token of the text, or with no text, of the conversation's last message."""
    if text is None:
        positions = tuple(_within_memory(stream_answer(model, as_conversation(prompt), progress)))
    else:
        positions = model.read_text(prompt, text, progress)
    notes = left_out(model, prompt, progress)
    if not prompt and (first := positions[0].prompt):
        notes += (f"The first token, {first!r}, has nothing before it and is not scored",)
    return Source(model.name, positions, notes=notes, writer=writer_of(model, prompt))


def _within_memory(positions: Iterable[Position]) -> Iterator[Position]:
    for count, position in enumerate(positions, 1):
        if count * len(position.logits) > MAX_LOGITS:
            raise LogitlabError(
                f"the last message has more than the {count - 1:,} tokens that this vocabulary allows",
                hint="End the conversation with its first part, and give the rest with --text",
            )
        yield position
