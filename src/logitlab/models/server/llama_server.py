"""llama-server's own endpoints, which give the whole vocabulary and take token ids."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from logitlab.core.progress import Progress
from logitlab.engines import ENGINES
from logitlab.errors import LogitlabError
from logitlab.models.server.client import BUSY, ServerError
from logitlab.models.server.endpoint import EVERY_TOKEN, Endpoint
from logitlab.readers.replies import read_reply
from logitlab.sampling.catalog import COMMON, SAMPLERS
from logitlab.sampling.engine import Engine
from logitlab.text.source import Position

END_MARK = re.compile(r"</s>|<eos>|<end_of_turn>|<\|(im_end|eot_id|eom_id|end|end_?of_?text|return)\|>")


class LlamaServer:
    def __init__(self, endpoint: Endpoint, props: dict[str, Any]) -> None:
        self._endpoint = endpoint
        self._props = props
        self._first: Position | None = None  # its vocabulary is shared by every later position
        self._letter: int | None = None

    @classmethod
    def behind(cls, endpoint: Endpoint, progress: Progress) -> "LlamaServer | None":
        """None for another server, or where a gateway passes only the OpenAI-style endpoints."""
        endpoint.identify(progress)
        if endpoint.kind != "llama.cpp":
            return None
        try:
            props = endpoint.client.ask(f"{endpoint.client.root}/props", None, progress, "Connecting").body
        except ServerError as error:
            if error.status in (0, 401, *BUSY):
                raise
            return None
        return cls(endpoint, props) if isinstance(props, dict) else None

    @property
    def slots(self) -> int:
        slots = self._props.get("total_slots")
        return max(slots, 1) if isinstance(slots, int) else 1

    @property
    def engine(self) -> Engine:
        """With the defaults that launch flags or the model's file gave this server."""
        engine = ENGINES["llama.cpp"]
        try:
            params = self._props["default_generation_settings"]["params"]
            values = {name: SAMPLERS[name].range.check(round(params[name], 6), name) for name in COMMON}
        except (KeyError, TypeError, LogitlabError):
            return engine
        return replace(engine, defaults={name: max(value, 0) for name, value in values.items()})

    def _ask(self, path: str, body: dict[str, object], key: str, kind: type, progress: Progress) -> Any:
        endpoint = self._endpoint
        reply = endpoint.client.ask(
            endpoint.client.root + path, {"model": endpoint.model, **body}, progress
        ).body
        if not isinstance(reply, dict) or not isinstance(reply.get(key), kind):
            raise LogitlabError(
                f"the reply from {path} has no {key}", where=endpoint.name, hint="Update llama-server"
            )
        return reply[key]

    def templated(self, prompt: str, progress: Progress) -> str:
        if not self._endpoint.chat:
            return prompt
        body: dict[str, object] = {"messages": [{"role": "user", "content": prompt}]}
        return str(self._ask("/apply-template", body, "prompt", str, progress))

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
        entries = self._ask("/completion", body, "completion_probabilities", list, progress)
        listed = read_reply({"completion_probabilities": entries}, self._endpoint.name).positions[0]
        order = np.argsort(listed.token_ids or ())
        if len(order) != len(listed.tokens) or max(listed.token_ids or ()) != len(order) - 1:
            raise LogitlabError(
                "the server did not list its whole vocabulary",
                where=self._endpoint.name,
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
