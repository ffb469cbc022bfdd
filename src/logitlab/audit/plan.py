"""The few requests before an audit: which prompt, what the logprobs mean, how many choices a request."""

import math
from dataclasses import dataclass, replace

from logitlab.audit import Listing
from logitlab.audit.expectation import expect, uncomputable
from logitlab.audit.probes import averaged, spread, stretch, true_top
from logitlab.core.progress import Progress, silent
from logitlab.core.ranges import Range
from logitlab.errors import LogitlabError
from logitlab.models.server.access import Access
from logitlab.models.server.client import Client
from logitlab.models.server.discovery import find_endpoint
from logitlab.models.server.endpoint import Endpoint
from logitlab.models.server.failures import ServerError
from logitlab.models.server.llama_server import LlamaServer
from logitlab.sampling.engine import Engine
from logitlab.sampling.settings import Settings
from logitlab.text.source import Position

DEFAULT_DRAWS = 1000
DRAWS = Range(1, 10**6, whole=True)
PROMPTS = (
    "The meeting has been moved to next",
    "Her birthday is in the month of",
    "He painted the front door bright",
    "I rolled the die and it came up",
)
CHAT_PROMPTS = (
    "Name a day of the week at random. Answer with one word.",
    "Name a month at random. Answer with one word.",
    "Name a colour at random. Answer with one word.",
    "Begin a story. Write only its first word.",
)
CHOICES = (16, 4)  # tried in turn
REPEATS = 3
PROBE_WIDTH = 20
PROBE_TEMPERATURE = 0.5
SEED_STRIDE = 64  # llama-server and vLLM seed choice i with seed + i, so nearby seeds repeat draws


@dataclass(frozen=True, eq=False)
class AuditPlan:
    endpoint: Endpoint
    listing: Listing
    settings: Settings
    fields: dict[str, object]  # what each request asks of the sampler
    draws: int
    choices: int  # draws a request
    seed: int
    after_temperature: bool  # when the server reports its logprobs
    engine: Engine | None
    obstacle: tuple[str, str] | None  # why no pass is possible, and the remedy

    @property
    def position(self) -> Position:
        """The raw distribution, with the prompt."""
        return self.listing.position

    @property
    def requests(self) -> int:
        return math.ceil(self.draws / self.choices)

    @property
    def warning(self) -> str:
        """Known before any draw is paid for; empty if there is none."""
        reason = self.obstacle or uncomputable(self.listing, expect(self.listing, self.settings))
        return f"This audit will be inconclusive: {reason[0]}. {reason[1]}." if reason else ""


def plan_audit(
    url: str,
    model: str | None,
    chat: bool,
    prompt: str | None,
    settings: Settings,
    draws: int,
    seed: int,
    progress: Progress = silent,
) -> AuditPlan:
    draws = int(DRAWS.check(draws, "an audit's number of draws"))
    client = Client(Access.of(url))
    try:
        endpoint = find_endpoint(client, model, chat, progress, as_addressed=True)
        llama = endpoint if isinstance(endpoint, LlamaServer) else None
        request = endpoint.request_for(settings.given)
        if request.lacking:
            raise LogitlabError(f"this server has no field for {request.lacking[0].sampler.label}")
        fields = request.fields
        if "logit_bias" in fields and not llama:
            raise LogitlabError(
                "a logit bias names token ids, which only llama-server reports", hint="Audit without it"
            )
        if prompt is None:
            prompt = _best_prompt(endpoint, settings, progress)
        listing, after_temperature = _probe(endpoint, llama, prompt, progress)
        settings.run(listing.listed, listing.history)  # a bias beyond the vocabulary fails before any draw
        most = (min(llama.slots or 1, CHOICES[0]),) if llama else CHOICES
        choices = _choices(endpoint, prompt, fields, [min(count, draws) for count in most], progress)
    finally:
        client.close()  # a plan may be dropped unused; the client opens again on demand
    engine = endpoint.stock_engine
    if engine:
        engine = replace(engine, defaults={**engine.defaults, **endpoint.stated_defaults(progress)})
    obstacle = _obstacle(listing, after_temperature)
    return AuditPlan(
        endpoint, listing, settings, fields, draws, choices, seed, after_temperature, engine, obstacle
    )


def _best_prompt(endpoint: Endpoint, settings: Settings, progress: Progress) -> str:
    # A bias names tokens by id, which these short lists do not go by.
    settings = settings.without("logit_bias")
    return max(
        CHAT_PROMPTS if endpoint.chat else PROMPTS,
        key=lambda prompt: spread(Listing(true_top(endpoint.top(prompt, progress, PROBE_WIDTH))), settings),
    )


def _probe(
    endpoint: Endpoint, llama: LlamaServer | None, prompt: str, progress: Progress
) -> tuple[Listing, bool]:
    """At temperature 1 the logprobs are raw wherever they are taken; a second temperature shows where."""
    most = PROBE_WIDTH if llama else endpoint.width
    raw, jitter = averaged([true_top(endpoint.top(prompt, progress, most)) for _ in range(REPEATS)])
    cold = endpoint.top_at(prompt, PROBE_TEMPERATURE, progress, PROBE_WIDTH)
    widened = stretch(raw, cold)
    after_temperature = widened is not None and widened > math.sqrt(1 / PROBE_TEMPERATURE)
    if llama:
        ids = llama.token_ids(llama.templated(prompt, progress), progress)
        raw = replace(llama.position(ids, progress), prompt_ids=ids)
    return Listing(replace(raw, prompt=prompt), bool(llama), jitter), after_temperature


def _obstacle(listing: Listing, after_temperature: bool) -> tuple[str, str] | None:
    raw, listed = listing.raw, len(listing.listed)
    holds_all = raw.is_slice and (raw.covered or 0) > 0.9999
    if holds_all and listed < PROBE_WIDTH and (after_temperature or listed < len(raw.tokens)):
        return (
            f"the logprobs come after a cut that was not asked for: {listed} tokens hold all the mass",
            "Have the server report raw logprobs, or switch its default cuts off",
        )
    return None


def _choices(
    endpoint: Endpoint, prompt: str, fields: dict[str, object], counts: list[int], progress: Progress
) -> int:
    """Several only if they all come back and can differ: some servers copy one draw into every choice."""
    for count in (count for count in dict.fromkeys(counts) if count > 1):
        try:
            for attempt in range(2):
                drawn = endpoint.draw(prompt, fields, count, (attempt + 1) * SEED_STRIDE, progress)[0]
                if len(drawn) < count:
                    break
                if len({each.text for each in drawn}) > 1 or fields.get("temperature") == 0:
                    return count
        except ServerError as error:
            if error.is_final:
                raise
    try:
        endpoint.draw(prompt, fields, 1, 0, progress)  # settings that the server refuses show here
    except ServerError as error:
        if error.status != 500:
            raise
    return 1
