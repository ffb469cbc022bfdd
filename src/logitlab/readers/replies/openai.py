"""OpenAI's chat, completions and Responses replies, and those of the many servers that copy them."""

from itertools import chain
from typing import Any

from logitlab.readers.replies.entries import Node, holds_probs, is_id_map, key_of
from logitlab.readers.replies.part import ASK_OPENAI, Part, Steps, listed, maps


def choices(node: Node, wanted: int) -> Part | None:
    key = key_of(node, ("choices", "outputs"))
    every = maps(node.get(key))
    if not isinstance(node.get(key), list) or (key == "outputs" and "prompt_token_ids" not in node):
        return None
    if not (any(key_of(c, ("logprobs", "message", "delta", "text")) for c in every) or node[key] == []):
        return None
    if key == "outputs":
        part = Part("vLLM output", "SamplingParams(logprobs=20)")
    elif every and "text" in every[0]:
        part = Part("OpenAI completions reply", '"logprobs": 5 or more')
    else:
        part = Part("OpenAI chat reply", ASK_OPENAI)
    choice = part.choose(every, wanted)
    message = next(iter(maps([choice.get("message"), choice.get("delta")])), {})
    logprobs = choice.get("logprobs") or message.get("logprobs")
    part.steps = chain(prompt_steps(part, node, choice), part.logprobs(logprobs, choice.get("token_ids")))
    streamed = "delta" in choice or "finish_reason" in choice or not choice
    part.unfinished = streamed and not choice.get("finish_reason") and "message" not in choice
    first = maps(listed(logprobs.get("content"))[:1]) if isinstance(logprobs, dict) else []
    part.probs = part.processed = any(map(holds_probs, first))
    part.has_bytes = any(entry.get("bytes") for entry in first)
    if isinstance(message.get("content"), str):
        part.said = message["content"]
    return part


def prompt_steps(part: Part, node: Node, choice: Node) -> Steps:
    """vLLM scores the prompt in a field of its own, beside the choices or inside one."""
    beside, inside = part.use(node.get("prompt_logprobs")), part.use(choice.get("prompt_logprobs"))
    scored = beside or inside
    if not scored:
        return [node["prompt"]] if isinstance(node.get("prompt"), str) else []
    if _echoes(choice.get("logprobs"), len(scored)):
        return []
    ids = node.get("prompt_token_ids") or choice.get("prompt_token_ids")
    keys = [list(map(str, each)) for each in scored if is_id_map(each) and len(each) > 1]
    if not ids and sum(map(len, keys)) > 12 and all(_is_sorted(each) for each in keys):
        part.note = (
            "The keys of prompt_logprobs were sorted, so the prompt's tokens are uncertain; "
            'request "return_token_ids": true.'
        )
    return part.entries(scored, ids)


def _echoes(logprobs: Any, prompt_length: int) -> bool:
    """With `echo`, `logprobs` begins with the prompt too. Its first token is the one with no logprob."""
    values = listed(logprobs.get("token_logprobs")) if isinstance(logprobs, dict) else []
    return len(values) >= prompt_length and values[0] is None


def _is_sorted(ids: list[str]) -> bool:
    return ids in (sorted(ids), sorted(ids, key=lambda text: (len(text), text)))


def responses(node: Node, wanted: int) -> Part | None:
    part = Part(
        "OpenAI Responses reply", '"include": ["message.output_text.logprobs"] and "top_logprobs": 20'
    )
    event = node.get("type")
    if isinstance(event, str) and event.startswith("response."):
        part.use(node)  # its other events repeat the entries of the deltas
        part.unfinished = event not in ("response.completed", "response.incomplete", "response.failed")
        if event == "response.output_text.delta":
            part.steps = part.entries(node.get("logprobs"))
        if part.unfinished or not isinstance(node.get("response"), dict):
            return part
        node, part.recap = node["response"], True
    elif node.get("object") != "response" and not any("content" in o for o in maps(node.get("output"))):
        return None
    contents = (content for item in maps(node.get("output")) for content in maps(item.get("content")))
    part.steps = chain(*(part.entries(content.get("logprobs")) for content in contents))
    return part
