"""A model that stays on an OpenAI-compatible server."""

import threading
from collections.abc import Iterator, Sequence
from dataclasses import replace

from logitlab.core.progress import Progress, silent
from logitlab.errors import LogitlabError
from logitlab.models.server.access import Access
from logitlab.models.server.answering import Answerer
from logitlab.models.server.client import POLL_SECONDS, Client
from logitlab.models.server.discovery import find_endpoint
from logitlab.models.server.endpoint import WIDTHS, Endpoint
from logitlab.models.server.failures import ServerError
from logitlab.models.server.llama_server import LlamaServer
from logitlab.models.server.ollama import Ollama
from logitlab.models.server.replies import END_MARK, SAMPLED_ONLY, ServerAnswer
from logitlab.readers.replies import read_reply
from logitlab.sampling.settings import Settings
from logitlab.text.source import Chosen, Position


class ServerModel:
    """Nothing is sent until something is asked of it. Threads may share one."""

    def __init__(
        self,
        url: str,
        model: str | None = None,
        chat: bool = False,
        extra_body: str | None = None,
        proxy: str | None = None,
        is_second_server: bool = False,
    ) -> None:
        self._client = Client(Access.of(url, extra_body, proxy, is_second_server))
        self._model = model
        self.chat = chat or self._client.access.is_chat
        self._answerer: Answerer | None = None
        self._connecting = threading.Lock()

    @property
    def name(self) -> str:
        return self._answerer.endpoint.name if self._answerer else self._client.access.name(self._model)

    def close(self) -> None:
        self._client.close()

    def _connected(self, progress: Progress) -> Answerer:
        while not self._connecting.acquire(timeout=POLL_SECONDS):
            progress("Connecting")
        try:
            if self._answerer is None:
                self._answerer = Answerer(find_endpoint(self._client, self._model, self.chat, progress))
            return self._answerer
        finally:
            self._connecting.release()

    def answer(
        self, prompt: str, settings: Settings, seed: int, max_tokens: int, progress: Progress = silent
    ) -> ServerAnswer:
        """A whole answer, which the server samples itself."""
        return self._connected(progress).answer(prompt, settings, seed, max_tokens, progress)

    def setting_notes(self, settings: Settings, progress: Progress = silent) -> tuple[str, ...]:
        """How this server is known to depart from the chain when it writes an answer."""
        return tuple(self._connected(progress).notes(settings))

    def next_position(self, prompt: str, taken: Sequence[Chosen], progress: Progress = silent) -> Position:
        endpoint = self._connected(progress).endpoint
        if isinstance(endpoint, LlamaServer):
            return endpoint.position_after(prompt, taken, progress)
        try:
            written = b"".join(map(_piece, taken)).decode()
        except UnicodeError:
            raise LogitlabError(
                "this server takes text, so it cannot go on from part of a character",
                hint="Step back, and add the whole character to the prompt",
            ) from None
        position = endpoint.top_after(prompt, written, progress)
        stops = frozenset(index for index, token in enumerate(position.tokens) if END_MARK.fullmatch(token))
        return replace(position, prompt="" if taken else prompt, chosen=None, starts_text=False, stops=stops)

    def read_text(self, prompt: str, text: str, progress: Progress = silent) -> tuple[Position, ...]:
        positions = list(self.stream_text(prompt, text, progress))
        # The prompt is whatever was not scored: a token may straddle the two, or the first have no context.
        whole = (prompt + text).encode(errors="replace")
        scored = b"".join(_piece(position.chosen) for position in positions)
        if whole.endswith(scored):
            prompt = whole.removesuffix(scored).decode(errors="replace")
        return (replace(positions[0], prompt=prompt), *positions[1:])

    def stream_text(self, prompt: str, text: str, progress: Progress = silent) -> Iterator[Position]:
        endpoint = self._connected(progress).endpoint
        opening = endpoint.templated(prompt, progress)
        if opening is None:
            raise _does_not_score(endpoint)
        if isinstance(endpoint, LlamaServer | Ollama):
            positions = endpoint.scored(opening, text, progress)
        else:
            positions = iter(_echoed(endpoint, prompt, text, progress))
        if (first := next(positions, None)) is None:
            raise LogitlabError("the text has no token to score", hint="Give a longer text, or a prompt")
        # With no prompt, a server that needs a first token takes the text's.
        unscored = "" if prompt or not first.chosen else text[: max(text.find(first.chosen.token), 0)]
        yield replace(first, prompt=prompt or unscored)
        yield from positions


def _echoed(endpoint: Endpoint, prompt: str, text: str, progress: Progress) -> list[Position]:
    try:
        body = endpoint.widest(prompt + text, {"echo": True}, progress, most=WIDTHS[1])
    except ServerError as error:
        raise _does_not_score(endpoint) if "echo" in error.what else error from None
    try:
        positions = list(read_reply(body, endpoint.name, SAMPLED_ONLY).positions)
    except LogitlabError:
        raise _does_not_score(endpoint) from None
    # An echo starts with a token that has no logprob, and ends with the one that was generated.
    if not positions[0].prompt and len(positions) == 1:
        raise _does_not_score(endpoint)
    positions.pop()
    start, length = len(positions), len(text.encode(errors="replace"))
    while start and length > 0:
        start -= 1
        length -= len(_piece(positions[start].chosen))
    return positions[start:]


def _does_not_score(endpoint: Endpoint) -> LogitlabError:
    return LogitlabError(
        "this server does not score a given text" + (" in a chat" if endpoint.chat else ""),
        where=endpoint.name,
        hint="That takes llama-server, Ollama, or /completions with echo as in vLLM. Or score a saved reply",
    )


def _piece(chosen: Chosen | None) -> bytes:
    if chosen is None:
        return b""
    return chosen.token.encode(errors="surrogatepass") if chosen.piece is None else chosen.piece
