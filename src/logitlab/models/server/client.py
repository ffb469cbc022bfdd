"""HTTP to one address: the key, retries, cancelling, and failures put as what to try."""

import base64
import json
import os
import queue
import random
import re
import threading
import time
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from typing import TYPE_CHECKING, Any
from urllib.parse import parse_qsl, unquote, urlsplit

from logitlab.core.progress import Progress
from logitlab.errors import LogitlabError
from logitlab.readers.replies import error_message

if TYPE_CHECKING:
    import httpx

KEY_VARIABLE = "LOGITLAB_API_KEY"
CONNECT_SECONDS = 10.0
REPLY_SECONDS = 120.0  # Ollama loads the model on the first request
POLL_SECONDS = 0.05
BUSY = (429, 502, 503, 504, 529)
BUSY_WAITS = (0.5, 1.0, 2.0, 4.0, 8.0)
FAULT_WAITS = (0.1, 0.3)  # a 500 tends to come again with the same seed, so it is not waited out for long
LONGEST_WAIT = 60.0
_EXAMPLE = "Give one such as http://localhost:8080/v1"
_FULL_CONTEXT = re.compile(r"context[ _](size|length|window)|maximum model length|too long", re.IGNORECASE)
_NO_MODEL = re.compile(r"model\b.*(not found|not exist)|(unknown|invalid|no such) model", re.IGNORECASE)
_STRAY_BYTE = "Failed to parse input at pos"  # llama-server drew a byte that starts no character


class ServerError(LogitlabError):
    def __init__(self, what: str, where: str, hint: str, status: int = 0, is_final: bool = True) -> None:
        super().__init__(what, where=where, hint=hint)
        self.status = status  # 0 if nothing came back
        self.is_final = is_final  # no change to the sampling or logprob fields can help


@dataclass(frozen=True)
class Reply:
    body: Any
    faults: int  # server errors that were retried on the way


class Client:
    """Threads may share one."""

    def __init__(self, url: str) -> None:
        try:
            parts = urlsplit(url.strip())
            is_valid = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
        except ValueError:
            is_valid = False
        # The address is not repeated, since a mistyped one may hold a password anywhere.
        if not is_valid or not url.strip().isprintable() or "@" in parts.path + parts.fragment:
            raise LogitlabError("the server's address is not a valid http or https URL", hint=_EXAMPLE)
        path = re.sub(r"(/chat)?/completions$", "", parts.path.rstrip("/")) or "/v1"
        self.base = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{path}"
        self._query = f"?{parts.query}" if parts.query else ""
        key = os.environ.get(KEY_VARIABLE, "").strip()
        if not (key.isascii() and key.isprintable()):
            raise LogitlabError(f"{KEY_VARIABLE} holds characters that no key has", hint="Set it again")
        user, password = unquote(parts.username or ""), unquote(parts.password or "")
        basic = base64.b64encode(f"{user}:{password}".encode()).decode() if user or password else ""
        self._authorization = f"Basic {basic}" if basic else f"Bearer {key}" if key else ""
        secrets = {key, basic, password or user, parts.query, *(value for _, value in parse_qsl(parts.query))}
        self._secrets = sorted((secret for secret in secrets if len(secret) > 3), key=len, reverse=True)
        self._http: httpx.Client | None = None
        self._lock = threading.Lock()
        self._paused_until = 0.0

    @property
    def root(self) -> str:
        """Where a server's own endpoints are, beside the OpenAI-style ones."""
        return self.base.removesuffix("/v1")

    def redacted(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, "***")
        return text

    def close(self) -> None:
        with self._lock:
            http, self._http = self._http, None
        if http:
            http.close()

    def ask(self, url: str, body: object, progress: Progress, doing: str = "Asking the server") -> Reply:
        """GET if `body` is None, else POST. A busy or faulty server is tried again, a few times."""
        busy, fault, faults = iter(BUSY_WAITS), iter(FAULT_WAITS), 0
        while True:
            _wait(self._paused_until, progress, "The server is busy; waiting")
            outcome = self._exchange(url, body, progress, doing)
            if not isinstance(outcome, tuple):
                error, after = outcome, None
            elif outcome[0].is_success and outcome[1] is not None and not error_message(outcome[1]):
                return Reply(outcome[1], faults)
            else:
                error, after = self._refusal(*outcome), _retry_after(outcome[0].headers.get("retry-after"))
            if error.status in BUSY:
                wait = next(busy, None)
            elif error.status >= 500 and not error.is_final and _STRAY_BYTE not in error.what:
                wait, faults = next(fault, None), faults + 1
            else:
                wait = None
            if wait is None or (after or 0) > LONGEST_WAIT:
                raise error
            if after is None:
                _wait(time.monotonic() + wait * random.uniform(1, 1.25), progress, "Trying again shortly")
            else:
                self._paused_until = max(self._paused_until, time.monotonic() + after)

    def _exchange(
        self, url: str, body: object, progress: Progress, doing: str
    ) -> "tuple[httpx.Response, Any] | ServerError":
        """A socket cannot be interrupted, so it waits on a thread that can be left behind."""
        done: queue.SimpleQueue[tuple[httpx.Response, Any] | Exception] = queue.SimpleQueue()

        def send() -> None:
            try:
                content = None if body is None else json.dumps(body)
                response = self._open().request(
                    "POST" if content else "GET", url + self._query, content=content
                )
                done.put((response, _parsed(response.content)))
            except Exception as error:
                done.put(error)

        progress(doing)
        threading.Thread(target=send, daemon=True).start()
        while True:
            try:
                outcome = done.get(timeout=POLL_SECONDS)
            except queue.Empty:
                progress(doing)
            else:
                return self._unreachable(outcome) if isinstance(outcome, Exception) else outcome

    def _open(self) -> "httpx.Client":
        import httpx

        with self._lock:
            if self._http is None:
                headers = {"Content-Type": "application/json"}
                if self._authorization:
                    headers["Authorization"] = self._authorization
                # A proxy from the environment, or a redirect, would send the prompt to another host.
                self._http = httpx.Client(
                    headers=headers,
                    timeout=httpx.Timeout(REPLY_SECONDS, connect=CONNECT_SECONDS),
                    verify=httpx.create_ssl_context(trust_env=True),
                    trust_env=False,
                    follow_redirects=False,
                )
            return self._http

    def _unreachable(self, error: Exception) -> ServerError:
        import httpx

        said = self.redacted(str(error))[:200]
        if isinstance(error, httpx.TimeoutException):
            return ServerError(
                "the request timed out", self.base, "Check that the server is up and not overloaded"
            )
        if isinstance(error, httpx.ConnectError):
            hint = "Start the server, or check the host, the port, and http against https"
            return ServerError(f"could not connect ({said})", self.base, hint)
        if isinstance(error, httpx.TransportError):
            return ServerError(
                f"the connection broke ({said})", self.base, "See the server's log", 599, False
            )
        return ServerError(f"the request failed ({said})", self.base, f"Check the address. {_EXAMPLE}")

    def _refusal(self, response: "httpx.Response", body: object) -> ServerError:
        status = response.status_code
        said = " ".join(self.redacted(error_message(body) or response.text[:5000]).split())[:300].rstrip(".")

        def refusal(what: str, hint: str, is_final: bool = True) -> ServerError:
            return ServerError(what, self.base, hint, status, is_final)

        detail = f"HTTP {status}: {said}" if said else f"HTTP {status}"
        if status in (401, 403):  # the server's words are left out, since they may quote part of the key
            problem = "refused the key" if self._authorization else "wants a key"
            return refusal(f"the server {problem} (HTTP {status})", f"Set {KEY_VARIABLE} to a valid key")
        if response.is_redirect:
            return refusal(
                f"the server redirects (HTTP {status})", "Redirects are not followed: give the final address"
            )
        if status == 429:
            return refusal(
                f"the server limits requests ({detail})", "Wait and try again, or check your quota"
            )
        if _FULL_CONTEXT.search(said):
            return refusal(
                f"the context is full ({detail})", "Shorten the text, or give the server a larger context"
            )
        if _NO_MODEL.search(said):
            return refusal(
                f"the server has no such model ({detail})", "Give --model a name that it lists under /models"
            )
        if status in (404, 405, 501):
            hint = "Check that the address ends in /v1; a model that only chats needs --chat"
            return refusal(f"there is no such endpoint ({detail})", hint)
        if status >= 500:
            return refusal(f"the server failed ({detail})", "Try again, or see its log", False)
        if body is None and response.is_success:
            return refusal("the reply is not JSON", f"This is not an OpenAI-compatible address. {_EXAMPLE}")
        return refusal(f"the server refused the request ({detail})", "Change or drop what it names", False)


def _parsed(content: bytes) -> Any:
    try:
        # The hook runs Python code, which lets the app's thread in while a whole vocabulary is parsed.
        return json.loads(content.decode(errors="replace"), object_hook=lambda node: node)
    except (ValueError, RecursionError):
        return None


def _retry_after(header: str | None) -> float | None:
    """It is a number of seconds, or a date."""
    if header is None:
        return None
    try:
        is_number = re.fullmatch(r"\d+(\.\d*)?", header.strip())
        return float(header) if is_number else max(parsedate_to_datetime(header).timestamp() - time.time(), 0)
    except (ValueError, OverflowError):
        return None


def _wait(until: float, progress: Progress, doing: str) -> None:
    while (left := until - time.monotonic()) > 0:
        progress(doing)
        time.sleep(min(left, POLL_SECONDS))
