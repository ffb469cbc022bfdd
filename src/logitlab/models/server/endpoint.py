"""One-token completions from an OpenAI-compatible server, and what it turns out to accept."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from logitlab.core.progress import Progress
from logitlab.errors import LogitlabError
from logitlab.models.server.client import BUSY, Client, Reply, ServerError
from logitlab.readers.options import ReadOptions
from logitlab.readers.replies import read_reply
from logitlab.text.source import Chosen, Position

EVERY_TOKEN = 1_000_000
WIDTHS = (1000, 20, 5, 1)  # tried in turn; OpenAI and Ollama list 20, OpenAI's legacy endpoint 5
TRIES = 3  # a sampled end mark or part of a character can come without logprobs
# By the `owned_by` field of /models; Ollama puts the model's namespace there.
_KINDS = {"llamacpp": "llama.cpp", "vllm": "vllm", "library": "ollama"}
_STATED_LIMIT = re.compile(r"(?:max allowed:|or equal to|between 0 and|at most|<=) (\d{1,7})\b")
_SAMPLED_ONLY = ReadOptions(allow_sampled_only=True)


@dataclass(frozen=True)
class Draws:
    tokens: tuple[Chosen, ...]
    faults: int


class Endpoint:
    def __init__(self, url: str, model: str | None, chat: bool) -> None:
        self.client = Client(url)
        self.model = model
        self.chat = chat
        self.kind = ""  # an engine's name, once the server has said so
        self.width = WIDTHS[0]  # how many alternatives to ask for
        self._is_known = False
        self._length_field = "max_tokens"
        self._takes_seed = True

    @property
    def url(self) -> str:
        return self.client.base + ("/chat/completions" if self.chat else "/completions")

    @property
    def name(self) -> str:
        return self.client.redacted(f"{self.model} at {self.client.base}" if self.model else self.client.base)

    def identify(self, progress: Progress) -> None:
        """Learn the engine, and the model if there is only one."""
        if self._is_known:
            return
        try:
            body = self.client.ask(f"{self.client.base}/models", None, progress, "Connecting").body
        except ServerError as error:
            if error.status in (0, *BUSY):
                raise
            body = None  # a gateway or a narrow key may allow completions and nothing else
        data = body.get("data") if isinstance(body, dict) else None
        cards = [card for card in data if isinstance(card, dict)] if isinstance(data, list) else []
        names = [str(card.get("id")) for card in cards]
        card = next((card for card in cards if card.get("id") == self.model), cards[0] if cards else {})
        self.kind = _KINDS.get(str(card.get("owned_by")), "")
        if len(names) == 1 and (self.model is None or self.kind == "llama.cpp"):
            self.model = names[0]  # llama-server answers with its one model whatever name it is given
        elif names and self.model is None:
            some = self.client.redacted(", ".join(names[:8]))[:300] + (", ..." if len(names) > 8 else "")
            raise LogitlabError(
                f"the server has {len(names)} models",
                where=self.client.base,
                hint=f"Choose with --model: {some}",
            )
        if self.kind in ("llama.cpp", "vllm"):
            self.width = EVERY_TOKEN
        self._is_known = True

    def complete(self, prompt: str, width: int, fields: Mapping[str, object], progress: Progress) -> Reply:
        body: dict[str, object] = {"model": self.model} if self.model else {}
        if self.chat:
            body |= {
                "messages": [{"role": "user", "content": prompt}],
                "logprobs": True,
                "top_logprobs": width,
            }
        else:
            body |= {"prompt": prompt, "logprobs": width}
        body |= {self._length_field: 1, **fields}
        if not self._takes_seed:
            body.pop("seed", None)
        try:
            return self.client.ask(self.url, body, progress)
        except ServerError as error:
            if error.status not in (400, 422):
                raise
            if "max_tokens" in body and "max_completion_tokens" in error.what:
                self._length_field = "max_completion_tokens"
            elif "seed" in body and re.search(r"\bseed\b", error.what):
                self._takes_seed = False
            else:
                raise
        return self.complete(prompt, width, fields, progress)

    def widest(
        self, prompt: str, fields: Mapping[str, object], progress: Progress, most: int = EVERY_TOKEN
    ) -> Any:
        """A reply with as many alternatives as the server allows, asked for with no temperature or cut."""
        self.identify(progress)
        raw: dict[str, object] = {"temperature": 1.0, "top_p": 1.0}
        if self.kind == "vllm":  # it can be set to report after its samplers
            raw |= {"top_k": -1, "min_p": 0.0}
        while True:
            width = min(self.width, most)
            try:
                return self.complete(prompt, width, {**raw, **fields}, progress).body
            except ServerError as error:
                # Some servers crash on a long list rather than refuse it.
                if error.is_final or (error.status >= 500 and (self.kind or width <= WIDTHS[1])):
                    raise
                if width == 1:
                    self.width = WIDTHS[1]  # the list's length was not the trouble
                    if "logprob" in error.what.lower():
                        error.hint = "Use a model and a server that return logprobs"
                    raise
                stated = [int(n) for n in _STATED_LIMIT.findall(error.what) if 0 < int(n) < width]
                self.width = stated[0] if stated else next(n for n in WIDTHS if n < width)

    def top(
        self, prompt: str, fields: Mapping[str, object], progress: Progress, most: int = EVERY_TOKEN
    ) -> Position:
        """The next token's alternatives."""
        for attempt in range(TRIES):
            try:
                body = self.widest(prompt, fields, progress, most)
            except ServerError as error:
                if error.status != 500 or error.is_final or attempt == TRIES - 1:
                    raise
                continue
            try:
                return read_reply(body, self.name).positions[0]
            except LogitlabError:
                self.width = min(self.width, WIDTHS[1]) if not self.kind else self.width
        other = "without --chat" if self.chat else "with --chat (Ollama gives them only there)"
        raise LogitlabError(
            "the reply has no logprobs for the next token",
            where=self.name,
            hint=f"Try {other}, or a model and a server that return top logprobs",
        )

    def draw(
        self, prompt: str, fields: Mapping[str, object], count: int, seed: int, progress: Progress
    ) -> Draws:
        """Logprobs are asked for because they name a token exactly, where a reply's text may be trimmed."""
        reply = self.complete(
            prompt, 1, {**fields, "seed": seed} | ({"n": count} if count > 1 else {}), progress
        )
        choices = reply.body.get("choices") if isinstance(reply.body, dict) else None
        if not isinstance(choices, list) or not choices or not all(isinstance(c, dict) for c in choices):
            raise ServerError("the reply has no choices", self.name, "See the server's log", 500, False)
        return Draws(tuple(_drawn(choice) for choice in choices[:count]), reply.faults)


def _drawn(choice: dict[str, Any]) -> Chosen:
    try:
        chosen = read_reply({"choices": [choice | {"index": 0}]}, "", _SAMPLED_ONLY).positions[0].chosen
    except LogitlabError:
        chosen = None
    message = choice.get("message")
    text = message.get("content") if isinstance(message, dict) else choice.get("text")
    return chosen or Chosen(text if isinstance(text, str) else "")
