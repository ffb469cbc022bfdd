"""Every shape of reply. A shape looks at one JSON object, for one of its choices, and returns a `Part`."""

from collections.abc import Callable
from itertools import chain

from logitlab.readers.replies import native, openai
from logitlab.readers.replies.entries import (
    TOP,
    Node,
    holds_probs,
    is_entry,
    is_id_map,
    key_of,
    starts_with_entry,
    top_of,
)
from logitlab.readers.replies.part import ASK_OPENAI, Part, listed


def _fragment(node: Node, wanted: int) -> Part | None:
    """A piece that someone cut out of a reply: a choice, its logprobs or a single entry."""
    part = Part("reply fragment", ASK_OPENAI)
    top = node.get("top_logprobs")
    if is_id_map(node) or (is_entry(node) and (key_of(node, TOP) or top_of(node))):
        part.use(top_of(node))
        part.steps, part.unfinished = part.entries([node]), True
        part.probs = part.processed = holds_probs(node)
    elif top and (isinstance(top, dict) or any(map(is_entry, listed(top)[:1]))):
        part.use(top)
        part.steps, part.unfinished = part.pairs([node if "token" in node else None], [top]), True
    elif (
        "token_logprobs" in node
        or (listed(top) and not isinstance(listed(top)[0], float))
        or any(starts_with_entry(node.get(key)) for key in ("content", "refusal", "reasoning_content"))
    ):
        part.steps = part.logprobs(node)
    elif starts_with_entry(node.get("logprobs")) or ("finish_reason" in node and "logprobs" in node):
        own = part.logprobs(node["logprobs"], node.get("token_ids"))
        part.steps = chain(openai.prompt_steps(part, {}, node), own)
    else:
        return None
    return part


# Each returns None for an object that is not its kind.
SHAPES: list[Callable[[Node, int], Part | None]] = [
    openai.choices,
    openai.responses,
    native.llama_cpp,
    native.ollama,
    native.gemini,
    native.tgi,
    native.sglang,
    native.cohere,
    native.lm_eval,
    _fragment,
]
