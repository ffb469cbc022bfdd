"""Where each API keeps its entries. A shape looks at one JSON object and returns a `Part`, or None."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, zip_longest
from typing import Any

from logitlab.readers.common.raw import RawPosition
from logitlab.readers.replies.entries import (
    TEXT,
    TOP,
    Malformed,
    Node,
    from_entry,
    from_id_map,
    get,
    holds_probs,
    is_entry,
    is_id_map,
    key_of,
)

Steps = Iterable[RawPosition | str]  # a string is text that was not scored, such as a prompt

ASK_OPENAI = '"logprobs": true and "top_logprobs": 20'


@dataclass
class Part:
    """A whole reply, or one chunk of a stream."""

    api: str
    request: str  # the fields that make this API list alternatives
    steps: Steps = ()
    unfinished: bool = False  # the next chunk continues the same text
    lane: int = 0  # which of several interleaved texts it belongs to
    recap: bool = False  # it may repeat what the chunks before it held
    other_choices: bool = False
    processed: bool = False
    probs: bool = False


def _maps(items: Any) -> list[Node]:
    return [item for item in items if isinstance(item, dict)] if isinstance(items, list) else []


def _list(items: Any) -> list[Any]:
    return items if isinstance(items, list) else list(items) if isinstance(items, tuple) else []


def _pair(entry: Any, top: Any) -> RawPosition | str:
    if entry is not None and not isinstance(entry, dict):
        raise Malformed("an entry is not a token with its logprob")
    text = get(entry or {}, *TEXT)
    return from_entry(entry, top) or (text if isinstance(text, str) else "")


def _entries(items: Any, ids: Any = None) -> Iterator[RawPosition | str]:
    taken = _list(ids)
    for at, item in enumerate(_list(items)):
        if is_id_map(item):
            yield from_id_map(item, taken[at] if at < len(taken) else None)
        elif item is not None:
            yield _pair(item, get(item, *TOP) if isinstance(item, dict) else None)


def _logprobs(node: Any, ids: Any = None) -> Steps:
    """The value of a `logprobs` field, in the chat layout or the legacy one."""
    if not isinstance(node, dict):
        return _entries(node, ids)
    if node.get("content") or node.get("refusal"):
        return chain(_entries(node.get("content")), _entries(node.get("refusal")))
    columns = (_list(node.get(key)) for key in ("tokens", "token_logprobs", "top_logprobs"))
    return (
        _pair(None if token is None else {"token": token, "logprob": value}, top)
        for token, value, top in zip_longest(*columns)
    )


def _has_probs(entries: Any) -> bool:
    return any(map(holds_probs, _maps(_list(entries)[:1])))


def _first_choice(choices: list[Node]) -> Node:
    """A chunk of a stream may hold only a later choice, which belongs to another text."""
    first = (choice for choice in choices if choice.get("index") in (None, 0, "0"))
    return next(first, choices[0] if choices and "message" in choices[0] else {})


def _choices(node: Node) -> Part | None:
    key = key_of(node, ("choices", "outputs"))
    choices = _maps(node.get(key))
    if not isinstance(node.get(key), list) or (key == "outputs" and "prompt_token_ids" not in node):
        return None
    if not (any(key_of(c, ("logprobs", "message", "delta", "text")) for c in choices) or node[key] == []):
        return None
    choice = _first_choice(choices)
    logprobs = choice.get("logprobs")
    steps = chain(
        [node["prompt"]] if isinstance(node.get("prompt"), str) and not node.get("prompt_logprobs") else [],
        _entries(node.get("prompt_logprobs") or choice.get("prompt_logprobs"), node.get("prompt_token_ids")),
        _logprobs(logprobs, choice.get("token_ids")),
    )
    if key == "outputs":
        part = Part("vLLM output", "SamplingParams(logprobs=20)", steps)
    elif "text" in choice:
        part = Part("OpenAI completions reply", '"logprobs": 5 or more', steps)
    else:
        part = Part("OpenAI chat reply", ASK_OPENAI, steps)
    streamed = "delta" in choice or "finish_reason" in choice or not choice
    part.unfinished = streamed and not choice.get("finish_reason") and "message" not in choice
    part.other_choices = len(choices) > bool(choice)
    part.probs = part.processed = isinstance(logprobs, dict) and _has_probs(logprobs.get("content"))
    return part


def _responses(node: Node) -> Part | None:
    part = Part(
        "OpenAI Responses reply", '"include": ["message.output_text.logprobs"] and "top_logprobs": 20'
    )
    event = node.get("type")
    if isinstance(event, str) and event.startswith("response."):
        part.unfinished = event not in ("response.completed", "response.incomplete", "response.failed")
        if event == "response.output_text.delta":
            part.steps = _entries(node.get("logprobs"))
        if part.unfinished or not isinstance(node.get("response"), dict):
            return part
        node, part.recap = node["response"], True
    elif node.get("object") != "response" and not any("content" in o for o in _maps(node.get("output"))):
        return None
    contents = (content for item in _maps(node.get("output")) for content in _maps(item.get("content")))
    part.steps = chain.from_iterable(_entries(content.get("logprobs")) for content in contents)
    return part


def _llama_cpp(node: Node) -> Part | None:
    entries = node.get("completion_probabilities", node.get("probs"))
    if "completion_probabilities" not in node and not ("content" in node and "stop" in node):
        return None
    prompt, lane = node.get("prompt"), node.get("index")
    return Part(
        "llama.cpp reply",
        '"n_probs": 20',
        chain([prompt] if isinstance(prompt, str) else [], _entries(entries)),
        unfinished=node.get("stop") is False,
        lane=lane if isinstance(lane, int) else 0,
        recap=node.get("stop") is True and not node.get("content"),
        processed=_has_probs(entries),
        probs=_has_probs(entries),
    )


def _ollama(node: Node) -> Part | None:
    if not isinstance(node.get("done"), bool) or key_of(node, ("response", "message")) is None:
        return None
    return Part("Ollama reply", ASK_OPENAI, _entries(node.get("logprobs")), unfinished=not node["done"])


def _gemini(node: Node) -> Part | None:
    results, lists = ("logprobsResult", "logprobs_result"), ("chosenCandidates", "chosen_candidates")
    candidates = [c for c in _maps(node.get("candidates")) if key_of(c, (*results, "content"))]
    if not candidates and key_of(node, (*results, *lists, "topCandidates", "top_candidates")) is None:
        return None
    candidate = _first_choice(candidates) if candidates else node
    result = get(candidate, *results)
    result = result if isinstance(result, dict) else candidate
    tops = [top.get("candidates") for top in _maps(get(result, "topCandidates", "top_candidates"))]
    chosen = ({"logProbability": 0.0} | c if "tokenId" in c else c for c in _maps(get(result, *lists)))
    return Part(
        "Gemini reply",
        '"responseLogprobs": true and "logprobs": 20',
        (_pair(entry, top) for entry, top in zip_longest(chosen, tops)),
        unfinished=not get(candidate, "finishReason", "finish_reason"),
        other_choices=len(candidates) > 1,
    )


def _tgi(node: Node) -> Part | None:
    part = Part("TGI reply", '"details": true and "top_n_tokens": 5', processed=True)
    if is_entry(node.get("token")):
        part.steps = map(_pair, [node["token"]], [node.get("top_tokens")])
        part.unfinished = node.get("generated_text") is None
        return part
    details = node["details"] if isinstance(node.get("details"), dict) else node
    if "generated_text" not in node and not (
        "tokens" in details and key_of(details, ("prefill", "top_tokens"))
    ):
        return None
    prompt = "".join(t["text"] for t in _maps(details.get("prefill")) if isinstance(t.get("text"), str))
    pairs = zip_longest(_list(details.get("tokens")), _list(details.get("top_tokens")))
    part.steps = chain([prompt], (_pair(entry, top) for entry, top in pairs))
    part.other_choices = bool(details.get("best_of_sequences"))
    return part


def _fragment(node: Node) -> Part | None:
    """A piece that someone cut out of a reply: a choice, its logprobs or a single entry."""
    part = Part("reply fragment", ASK_OPENAI)
    top = node.get("top_logprobs")
    if is_id_map(node) or (is_entry(node) and key_of(node, TOP)):
        part.steps, part.unfinished = _entries([node]), True
        part.probs = part.processed = holds_probs(node)
    elif top and (isinstance(top, dict) or any(map(is_entry, _list(top)[:1]))):
        part.steps, part.unfinished = map(_pair, [node if "token" in node else None], [top]), True
    elif (
        "token_logprobs" in node
        or _list(top)
        or _starts_with_entry(node.get("content") or node.get("refusal"))
    ):
        part.steps = _logprobs(node)
    elif _starts_with_entry(node.get("logprobs")):
        part.steps = _entries(node["logprobs"], node.get("token_ids"))
    elif "finish_reason" in node and "logprobs" in node:
        part.steps = chain(_entries(node.get("prompt_logprobs")), _logprobs(node["logprobs"]))
    else:
        return None
    return part


def _starts_with_entry(items: Any) -> bool:
    return any(is_entry(item) or is_id_map(item) for item in _list(items)[:2])


SHAPES: list[Callable[[Node], Part | None]] = [
    _choices,
    _responses,
    _llama_cpp,
    _ollama,
    _gemini,
    _tgi,
    _fragment,
]
