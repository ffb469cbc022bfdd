"""A model that stays on an OpenAI-compatible server."""

from collections.abc import Sequence
from dataclasses import replace

from logitlab.core.progress import Progress, silent
from logitlab.errors import LogitlabError
from logitlab.models.server.client import ServerError
from logitlab.models.server.endpoint import Endpoint
from logitlab.models.server.llama_server import END_MARK, LlamaServer
from logitlab.readers.options import ReadOptions
from logitlab.readers.replies import read_reply
from logitlab.text.source import Chosen, Position


class ServerModel:
    """Nothing is sent until a position is asked for."""

    def __init__(self, url: str, model: str | None = None, chat: bool = False) -> None:
        self._endpoint = Endpoint(url, model, chat)
        self._llama: LlamaServer | None = None
        self._is_connected = False
        self._tokenized: tuple[str, tuple[int, ...]] | None = None

    @property
    def name(self) -> str:
        return self._endpoint.name

    def close(self) -> None:
        self._endpoint.client.close()

    def _connect(self, progress: Progress) -> LlamaServer | None:
        if not self._is_connected:
            self._llama, self._is_connected = LlamaServer.behind(self._endpoint, progress), True
        return self._llama

    def next_position(self, prompt: str, taken: Sequence[Chosen], progress: Progress = silent) -> Position:
        llama = self._connect(progress)
        if llama is None:
            position = self._slice(prompt, taken, progress)
            return replace(position, prompt="" if taken else prompt)
        if self._tokenized is None or self._tokenized[0] != prompt:
            self._tokenized = prompt, llama.token_ids(llama.templated(prompt, progress), progress)
        ids = list(prompt_ids := self._tokenized[1])
        for chosen in taken:
            known = chosen.index if chosen.token_id is None else chosen.token_id
            ids += llama.token_ids(chosen.token, progress, starts_text=False) if known is None else [known]
        position = llama.position(ids, progress)
        return position if taken else replace(position, prompt=prompt, prompt_ids=prompt_ids)

    def _slice(self, prompt: str, taken: Sequence[Chosen], progress: Progress) -> Position:
        endpoint = self._endpoint
        try:
            text = b"".join(map(_piece, taken)).decode()
        except UnicodeError:
            raise LogitlabError(
                "this server takes text, so it cannot go on from part of a character",
                hint="Step back, and add the whole character to the prompt",
            ) from None
        fields: dict[str, object] = {}
        if endpoint.chat and taken:
            if endpoint.kind != "vllm":
                raise LogitlabError(
                    "this server's chat endpoint cannot be asked to continue a reply",
                    where=self.name,
                    hint="Only the first token can be shown; leave out --chat to step through a text",
                )
            messages = [{"role": "user", "content": prompt}, {"role": "assistant", "content": text}]
            fields = {"messages": messages, "continue_final_message": True, "add_generation_prompt": False}
        position = endpoint.top(prompt + text, fields, progress)
        stops = frozenset(index for index, token in enumerate(position.tokens) if END_MARK.fullmatch(token))
        return replace(position, chosen=None, starts_text=False, stops=stops)

    def read_text(self, prompt: str, text: str, progress: Progress = silent) -> tuple[Position, ...]:
        llama = self._connect(progress)
        positions = (
            self._stepped(llama, prompt, text, progress) if llama else self._echoed(prompt, text, progress)
        )
        if not positions:
            raise LogitlabError("the text has no token to score", hint="Give a longer text, or a prompt")
        return positions

    def _stepped(
        self, llama: LlamaServer, prompt: str, text: str, progress: Progress
    ) -> tuple[Position, ...]:
        # Tokenized together, since a text on its own may gain a leading space.
        opening = llama.templated(prompt, progress)
        ids = llama.token_ids(opening + text, progress)
        alike = [a == b for a, b in zip(llama.token_ids(opening, progress), ids, strict=False)]
        start = max([*alike, False].index(False), 1)
        positions = []
        for at in range(start, len(ids)):
            position = llama.position(ids[:at], _part(progress, (at - start) / (len(ids) - start)))
            chosen = replace(position.choose(ids[at]), logprob=float(position.logits[ids[at]]))
            positions.append(replace(position, chosen=chosen))
        return _opened(positions, prompt, text, ids[:start])

    def _echoed(self, prompt: str, text: str, progress: Progress) -> tuple[Position, ...]:
        refusal = LogitlabError(
            "this server does not score a given text" + (" in a chat" if self._endpoint.chat else ""),
            where=self.name,
            hint="That takes llama-server, or /completions with echo as in vLLM. Or score a saved reply",
        )
        if self._endpoint.chat:
            raise refusal
        try:
            body = self._endpoint.widest(prompt + text, {"echo": True}, progress, most=20)
        except ServerError as error:
            raise refusal if "echo" in error.what else error from None
        try:
            positions = list(read_reply(body, self.name, ReadOptions(allow_sampled_only=True)).positions)
        except LogitlabError:
            raise refusal from None
        # An echo starts with a token that has no logprob, and ends with the one that was generated.
        if not positions[0].prompt and len(positions) == 1:
            raise refusal
        positions.pop()
        start, length = len(positions), len(text.encode(errors="replace"))
        while start and length > 0:
            start -= 1
            length -= len(_piece(positions[start].chosen))
        return _opened(positions[start:], prompt, text, ())


def _piece(chosen: Chosen | None) -> bytes:
    if chosen is None:
        return b""
    return chosen.token.encode(errors="surrogatepass") if chosen.piece is None else chosen.piece


def _opened(positions: list[Position], prompt: str, text: str, ids: tuple[int, ...]) -> tuple[Position, ...]:
    """The prompt is whatever was not scored: a token may straddle the two, or the first have no context."""
    whole = (prompt + text).encode(errors="replace")
    scored = b"".join(_piece(position.chosen) for position in positions)
    if whole.endswith(scored):
        prompt = whole.removesuffix(scored).decode(errors="replace")
    return (*(replace(first, prompt=prompt, prompt_ids=ids) for first in positions[:1]), *positions[1:])


def _part(progress: Progress, done: float) -> Progress:
    def report(doing: str, fraction: float | None = None, /) -> None:
        progress("Scoring the text", done)

    return report
