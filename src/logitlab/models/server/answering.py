"""Have a server write whole answers with its own samplers."""

from collections.abc import Iterator
from dataclasses import replace

from logitlab.core.progress import Progress
from logitlab.engines import openai
from logitlab.engines.fields import Request, as_run, off_steps
from logitlab.errors import LogitlabError
from logitlab.models.server.endpoint import Endpoint
from logitlab.models.server.failures import ServerError
from logitlab.models.server.replies import ServerAnswer, without_blanks
from logitlab.sampling.labels import sampler_labels, step_label
from logitlab.sampling.settings import Settings


def whole_answer(
    endpoint: Endpoint, prompt: str, settings: Settings, seed: int, max_tokens: int, progress: Progress
) -> ServerAnswer:
    width = 1 if endpoint.gives_logprobs else 0
    fields = _request(endpoint, settings).fields
    try:
        body = endpoint.complete(prompt, fields | {"seed": seed}, progress, width, max_tokens).body
    except ServerError as error:
        if not (width and error.status in (400, 403, 422) and "logprob" in error.what.lower()):
            raise
        endpoint.gives_logprobs = False
        return whole_answer(endpoint, prompt, settings, seed, max_tokens, progress)
    if _request(endpoint, settings).fields != fields:  # the reply showed which server this is
        return whole_answer(endpoint, prompt, settings, seed, max_tokens, progress)
    answer = endpoint.answers(body)[0]
    if answer.thought and not answer.text and not endpoint.has_answered:
        raise LogitlabError(
            f"this is a thinking model, and it spent all {max_tokens:,} tokens thinking",
            where=endpoint.name,
            hint=f"{endpoint.way_round_thinking}, or raise --max-tokens",
        )
    endpoint.has_answered = True
    # A server that misnames tokens is right only about its likeliest answers, so keeping those would
    # bias the perplexity.
    is_trusted = not endpoint.server.misnames_tokens and _spells_its_text(answer)
    return answer if is_trusted else replace(answer, tokens=())


def _request(endpoint: Endpoint, settings: Settings) -> Request:
    """Samplers that the server would turn on by itself are switched off, so that only the chain runs."""
    on = {step.name for step in settings.active}
    unasked = [name for name in endpoint.engine.hidden if name not in on]
    return endpoint.request_for([*settings.active, *off_steps(unasked)], ordered=True)


def departures(endpoint: Endpoint, settings: Settings) -> Iterator[str]:
    engine, request, steps = endpoint.stock_engine, _request(endpoint, settings), settings.active
    if request.lacking:
        server = engine.title if endpoint.is_recognised else "This server"
        yield f"{server} has no field for {sampler_labels(request.lacking)}, so it is dropped."
    if not endpoint.is_recognised:
        if unusual := [step for step in steps if step.name not in openai.API.order]:
            yield (
                f"This server is not one that logitlab knows, and may drop {sampler_labels(unusual)} without "
                "a word. `logitlab audit` can tell."
            )
        return
    if dropped := [step for step in request.dropped if not step.is_off]:
        yield f"{engine.title} drops {sampler_labels(dropped)} on this endpoint: {endpoint.way_round_drops}."
    stuck = [step.with_value(engine.defaults.get(step.name, "off")) for step in request.dropped]
    if kept := ", ".join(step_label(step) for step in stuck if not step.is_off):
        yield f"{engine.title} applies its own {kept} on this endpoint, unless the model sets others."
    drops = endpoint.server.openai.drops
    if only_native := [s for s in steps if s.name in drops and s not in request.dropped]:
        yield f"{engine.title}'s /v1 drops {sampler_labels(only_native)}, so its own API is used."
    sent = [step for step in steps if step not in (*request.lacking, *request.dropped)]
    if (run := as_run(sent, engine)) != sent:
        yield f"{engine.title} runs the samplers in its own order: {sampler_labels(run)}."


def _spells_its_text(answer: ServerAnswer) -> bool:
    """Whether the tokens can be those of the text. Only ASCII is compared, as pieces of characters vary."""
    named = "".join(chosen.token for chosen in answer.tokens if "\\x" not in chosen.token)
    written, spelled = (without_blanks(text).encode("ascii", "ignore") for text in (answer.text, named))
    return written in spelled
