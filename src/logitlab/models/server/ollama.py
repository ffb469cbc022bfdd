"""Ollama's own API. Its /v1 drops most samplers, and gives logprobs only for a chat's first token."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache

from logitlab.core.progress import Progress
from logitlab.errors import LogitlabError
from logitlab.models.server.client import Client
from logitlab.models.server.endpoint import Endpoint, merged_fields
from logitlab.sampling.catalog import SAMPLERS
from logitlab.sampling.engine import Engine, Fields, Route
from logitlab.text.source import Chosen, Position

# An extra body with any other field was written for /v1, and would be ignored here.
NATIVE_EXTRAS = frozenset(("reasoning_effort", "think", "options", "keep_alive"))
_WORD = re.compile(r" ?\w+| ?[^\w\s]+|\s+(?= \S)|\s+")


class Ollama(Endpoint):
    PATH = "/api/generate"  # the native route of the engines that this class serves

    def __init__(
        self, client: Client, model: str | None, chat: bool, engine: Engine, version: str, is_native: bool
    ) -> None:
        super().__init__(client, model, chat, engine)
        self.version, self.is_native = version, is_native
        self._rendered: tuple[str, str | None] | None = None

    @property
    def route(self) -> Route:
        return self.server.native if self.is_native and self.server.native else self.server.openai

    @property
    def url(self) -> str:
        return self._native_url if self.is_native else super().url

    @property
    def _native_url(self) -> str:
        return self.client.access.root + ("/api/chat" if self.chat else self.PATH)

    @property
    def way_round_drops(self) -> str:
        return f"use --url {self._native_url}, which obeys every setting"

    def _body(self, prompt: str, fields: Fields, width: int, max_tokens: int | None) -> Fields:
        if not self.is_native:
            return super()._body(prompt, fields, width, max_tokens)
        body = self._chat_body(prompt) if self.chat else {"model": self.model, "prompt": prompt, "raw": True}
        options = {"num_predict": max_tokens or 1, **fields.get("options", {})}
        options |= {"seed": fields["seed"]} if "seed" in fields else {}
        body["truncate"] = False  # or it would drop the start of a long prompt without a word
        return body | {"stream": False, "logprobs": bool(width), "top_logprobs": width, "options": options}

    def _chat_body(self, prompt: str) -> Fields:
        body: Fields = {"model": self.model, "messages": [{"role": "user", "content": prompt}]}
        if effort := self.client.access.extra_body.get("reasoning_effort"):  # translated as its /v1 does
            body["think"] = False if effort == "none" else effort
        return body

    def _retry_fields(self) -> Fields:
        # An end mark comes with no logprobs. They are taken before the samplers, so heat does them no harm.
        return {"options": {"temperature": 100, "top_k": 40, "min_p": 0}} if self.is_native else {}

    def stated_defaults(self, progress: Progress) -> dict[str, float]:
        shown = self.client.look_up(f"{self.client.access.root}/api/show", {"model": self.model}, progress)
        lines = dict(re.findall(r"^(\w+)\s+(\S+)$", str(shown.get("parameters")), re.MULTILINE))
        defaults = {}
        for name in self.engine.order:
            with suppress(KeyError, LogitlabError):
                value = lines[self.engine.names.get(name, name)]
                defaults[name] = max(SAMPLERS[name].range.check(value, name), 0)
        return defaults | dict(self.route.defaults)

    def templated(self, prompt: str, progress: Progress) -> str | None:
        if not self.chat:
            return prompt
        known = self._rendered
        if known is None or known[0] != prompt:
            render_only = {"stream": False, "_debug_render_only": True, "options": {"num_predict": 1}}
            body = merged_fields(self.client.access.extra_body, self._chat_body(prompt) | render_only)
            shown = self.client.look_up(self._native_url, body, progress).get("_debug_info")
            text = shown.get("rendered_template") if isinstance(shown, dict) else None
            known = self._rendered = prompt, text if isinstance(text, str) else None
        return known[1]

    def _top_after(self, prompt: str, written: str, progress: Progress) -> Position:
        if not (prompt or written or self.chat):
            raise LogitlabError("Ollama needs a prompt of at least one token", hint="Type a prompt")
        opening = self.templated(prompt, progress) if self.chat and written else None
        if opening is None:
            return super()._top_after(prompt, written, progress)
        return self._raw().top(opening + written, progress)

    def _raw(self) -> "Ollama":
        return Ollama(self.client, self.model, False, self.engine, self.version or "", is_native=True)

    def scored(self, opening: str, text: str, progress: Progress) -> Iterator[Position]:
        """A position for each token of a text. With nothing before it, its first word is not scored.

        Ollama neither scores nor tokenizes a text. But it counts a prompt's tokens, which shows where they
        end, and lists the likeliest next ones. A token that it does not list has no known logprob.
        """
        raw, whole = self._raw(), opening + text

        @cache
        def count(end: int) -> int:
            reply = raw.complete(whole[:end], {}, progress, width=0).body
            counted = reply.get("prompt_eval_count") if isinstance(reply, dict) else None
            if not isinstance(counted, int):
                raise LogitlabError("the server does not count tokens", where=self.name, hint="Update Ollama")
            return counted

        at = len(opening) or _word_end(whole, 0)
        while at < len(whole):
            progress("Scoring the text", (at - len(opening)) / len(text))
            position = raw.top(whole[:at], progress)
            # A tokenizer's pieces can be longer than a word, such as "'s" or ".\n".
            listed = [at + len(token) for token in position.tokens if token and whole.startswith(token, at)]
            ends = range(max([_word_end(whole, at), *listed]), at, -1)
            end = next((end for end in ends if count(end) <= count(at) + 1), at + 1)
            token = whole[at:end]
            index = position.tokens.index(token) if token in position.tokens else None
            logprob = None if index is None else float(position.logits[index])
            yield replace(position, chosen=Chosen(token, index, logprob), starts_text=False)
            at = end


def _word_end(text: str, start: int) -> int:
    word = _WORD.match(text, start)
    return word.end() if word else len(text)
