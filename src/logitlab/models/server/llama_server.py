"""llama-server's own endpoints, which give the whole vocabulary and take token ids."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from logitlab.core.progress import Progress
from logitlab.errors import LogitlabError
from logitlab.models.server.client import Client
from logitlab.models.server.endpoint import EVERY_TOKEN, Endpoint, merged_fields
from logitlab.models.server.replies import END_MARK
from logitlab.readers.replies import read_reply
from logitlab.sampling.catalog import COMMON, SAMPLERS
from logitlab.sampling.engine import Engine, Fields
from logitlab.text.source import Chosen, Position


class LlamaServer(Endpoint):
    PATH = "/completion"  # the native route of the engines that this class serves

    def __init__(self, client: Client, model: str | None, chat: bool, engine: Engine, props: Fields) -> None:
        super().__init__(client, model, chat, engine)
        self.slots = max(props["total_slots"], 1) if isinstance(props.get("total_slots"), int) else 1
        self._props = props
        self._first: Position | None = None  # its vocabulary is shared by every later position
        self._letter: int | None = None
        self._tokenized: tuple[str, tuple[int, ...]] | None = None

    def stated_defaults(self, progress: Progress) -> dict[str, float]:
        try:
            params = self._props["default_generation_settings"]["params"]
            return {name: max(SAMPLERS[name].range.check(round(params[name], 6), name), 0) for name in COMMON}
        except (KeyError, TypeError, LogitlabError):
            return {}

    def _ask(self, path: str, body: Fields, key: str, kind: type, progress: Progress) -> Any:
        """One key of the reply from one of its own endpoints."""
        access = self.client.access
        body = merged_fields(access.extra_body, {"model": self.model, **body})
        reply = self.client.ask(access.root + path, body, progress).body
        if not isinstance(reply, dict) or not isinstance(reply.get(key), kind):
            raise LogitlabError(
                f"the reply from {path} has no {key}", where=self.name, hint="Update llama-server"
            )
        return reply[key]

    def templated(self, prompt: str, progress: Progress) -> str:
        if not self.chat:
            return prompt
        body = {"messages": [{"role": "user", "content": prompt}]}
        return str(self._ask("/apply-template", body, "prompt", str, progress))

    def position_after(self, prompt: str, taken: Sequence[Chosen], progress: Progress) -> Position:
        known = self._tokenized
        if known is None or known[0] != prompt:
            known = self._tokenized = prompt, self.token_ids(self.templated(prompt, progress), progress)
        ids = list(known[1])
        for chosen in taken:
            token_id = chosen.index if chosen.token_id is None else chosen.token_id
            ids += (
                self.token_ids(chosen.token, progress, starts_text=False) if token_id is None else [token_id]
            )
        position = self.position(ids, progress)
        return position if taken else replace(position, prompt=prompt, prompt_ids=known[1])

    def scored(self, opening: str, text: str, progress: Progress) -> Iterator[Position]:
        """A position for each token of a text. The first has the ids of all that comes before it."""
        # Tokenized together, since a text on its own may gain a leading space.
        ids = self.token_ids(opening + text, progress)
        alike = [a == b for a, b in zip(self.token_ids(opening, progress), ids, strict=False)]
        start = max(alike.index(False) if False in alike else len(alike), 1)
        for at in range(start, len(ids)):
            done = (at - start) / (len(ids) - start)
            position = self.position(ids[:at], lambda *_, done=done: progress("Scoring the text", done))
            chosen = replace(position.choose(ids[at]), logprob=float(position.logits[ids[at]]))
            yield replace(position, chosen=chosen, prompt_ids=ids[:start] if at == start else ())

    def token_ids(self, text: str, progress: Progress, starts_text: bool = True) -> tuple[int, ...]:
        return tuple(
            self._ask("/tokenize", {"content": text, "add_special": starts_text}, "tokens", list, progress)
        )

    def position(self, ids: Sequence[int], progress: Progress) -> Position:
        if not ids:
            raise LogitlabError("this model needs a prompt of at least one token", hint="Type a prompt")
        if self._letter is None:
            self._letter = self.token_ids("a", progress, starts_text=False)[-1]
        # If the server samples part of a character it sends no probabilities, or fails, so it is made to
        # sample a letter. It reports from before the bias.
        body = {
            "prompt": list(ids),
            "n_predict": 1,
            "n_probs": EVERY_TOKEN,
            "post_sampling_probs": False,
            "cache_prompt": True,
            "temperature": 0,
            "logit_bias": [[self._letter, 1e4]],
        }
        entries = self._ask(self.PATH, body, "completion_probabilities", list, progress)
        listed = read_reply({"completion_probabilities": entries}, self.name).positions[0]
        order = np.argsort(listed.token_ids or ())
        if len(order) != len(listed.tokens) or max(listed.token_ids or ()) != len(order) - 1:
            raise LogitlabError(
                "the server did not list its whole vocabulary",
                where=self.name,
                hint="Update llama-server, and start it without --backend-sampling",
            )
        logits = listed.logits[order].astype(np.float32)
        if self._first is None or len(self._first.tokens) != len(logits):
            self._first = self._with_vocabulary(listed, order.tolist(), logits, progress)
        return replace(self._first, logits=logits)

    def _with_vocabulary(
        self, listed: Position, order: list[int], logits: Any, progress: Progress
    ) -> Position:
        pieces = tuple(listed.pieces[at] if listed.pieces else None for at in order)
        tokens = [
            listed.tokens[at] if piece is None else piece.decode(errors="backslashreplace")
            for at, piece in zip(order, pieces, strict=True)
        ]
        # Special tokens are listed with no text, but /detokenize spells them out.
        blank = [index for index, token in enumerate(tokens) if not token]
        if blank and "\n" in tokens:
            newline = tokens.index("\n")
            spaced = [each for index in blank for each in (index, newline)]
            names = self._ask("/detokenize", {"tokens": spaced}, "content", str, progress).split("\n")[:-1]
            for index, name in zip(blank, names if len(names) == len(blank) else (), strict=False):
                tokens[index] = name
        end = self._props.get("eos_token") or None
        stops = frozenset(i for i, token in enumerate(tokens) if token == end or END_MARK.fullmatch(token))
        return Position(tuple(tokens), logits, "logprobs", pieces=pieces, stops=stops)
