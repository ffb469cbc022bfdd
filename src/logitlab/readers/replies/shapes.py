"""The closed list of reply shapes. Each reads one JSON object, for one of its choices, into a `Part`."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import chain, zip_longest
from typing import Any

from logitlab.readers.common.raw import brief
from logitlab.readers.replies.entries import (
    TOP,
    Malformed,
    Node,
    Steps,
    entry_steps,
    get,
    holds_probs,
    is_entry,
    is_id_map,
    key_of,
    listed,
    maps,
    paired_steps,
    starts_with_entry,
    step,
)

_ASK_OPENAI = '"logprobs": true and "top_logprobs": 20'
_CHAT_LISTS = ("reasoning_content", "reasoning", "thinking", "content", "refusal")  # a model thinks first


@dataclass
class Part:
    """A whole reply, or one chunk of a stream."""

    api: str
    request: str  # the fields that make this API list alternatives
    steps: Steps = ()
    unfinished: bool = False  # the next chunk continues the same text
    lane: int | str = 0  # which of several interleaved texts it belongs to
    recap: bool = False  # it may repeat what the chunks before it held
    cumulative: bool = False  # it holds all that the chunks before it held, and more
    choices: int = 1
    probs: bool = False
    said: str = ""  # the reply's own text, to check the logprobs' tokens against
    has_bytes: bool = False
    notes: list[str] = field(default_factory=list)

    @property
    def is_processed(self) -> bool:
        return self.probs or self.api in ("TGI reply", "SGLang reply")

    def choose(self, choices: list[Node], wanted: int) -> Node:
        """Empty for a chunk of a stream that holds only another choice."""
        written = (str(choice.get("index")) for choice in choices)
        numbers = [
            int(index) if re.fullmatch("[0-9]{1,6}", index) else at for at, index in enumerate(written)
        ]
        self.choices = max(numbers, default=0) + 1
        if wanted not in numbers and not wanted and choices and "message" in choices[0]:
            return choices[0]  # someone kept only a later choice
        return choices[numbers.index(wanted)] if wanted in numbers else {}

    def read_choice(self, reply: Node, choice: Node, logprobs: Any) -> "Part":
        """From the value of a `logprobs` field: a list of entries, the chat layout or the legacy one."""
        node = logprobs if isinstance(logprobs, dict) else {"content": logprobs}
        lists = [node[key] for key in _CHAT_LISTS if node.get(key)]
        values = listed(get(node, "token_logprobs", "logprobs"))
        taken = [
            None if pair[0] is None else pair for pair in zip_longest(listed(node.get("tokens")), values)
        ]
        own = [entry_steps(each, choice.get("token_ids")) for each in lists]  # some servers give both layouts
        self.steps = chain(
            self._prompt(reply, choice, values), *(own or [paired_steps(taken, node.get("top_logprobs"))])
        )
        self.probs = any(map(holds_probs, lists))
        self.has_bytes = any(entry.get("bytes") for each in lists for entry in maps(listed(each)[:1]))
        unread = (key for key in node if key not in (*_CHAT_LISTS, *TOP) and starts_with_entry(node[key]))
        self.notes += [f"The logprobs under {brief(key)} were not read." for key in unread]
        return self

    def _prompt(self, reply: Node, choice: Node, values: list[Any]) -> Steps:
        """vLLM scores the prompt in a field of its own, beside the choices or inside one."""
        scored = listed(reply.get("prompt_logprobs") or choice.get("prompt_logprobs"))
        if not scored:
            return [reply["prompt"]] if isinstance(reply.get("prompt"), str) else []
        if len(values) >= len(scored) and values[0] is None:  # with `echo`, the logprobs hold the prompt too
            return []
        ids = reply.get("prompt_token_ids") or choice.get("prompt_token_ids")
        keys = [list(map(str, each)) for each in scored if is_id_map(each) and len(each) > 1]
        are_sorted = (each in (sorted(each), sorted(each, key=lambda key: key.zfill(9))) for each in keys)
        if not ids and sum(map(len, keys)) > 12 and all(are_sorted):
            doubt = "The keys of prompt_logprobs were sorted, so the prompt's tokens are uncertain"
            self.notes.append(f'{doubt}; request "return_token_ids": true.')
        return entry_steps(scored, ids)


def _openai(node: Node, wanted: int) -> Part | None:
    """Chat and completions replies, those of the many servers that copy them, and vLLM's own objects."""
    given = node.get("choices", node.get("outputs") if "prompt_token_ids" in node else None)
    choices = maps(given)
    if given != [] and not any(key_of(each, "logprobs", "message", "delta", "text") for each in choices):
        return None
    if "choices" not in node:
        part = Part("vLLM output", "SamplingParams(logprobs=20)")
    elif choices and "text" in choices[0]:
        part = Part("OpenAI completions reply", '"logprobs": 5 or more')
    else:
        part = Part("OpenAI chat reply", _ASK_OPENAI)
    choice = part.choose(choices, wanted)
    message = next(iter(maps([choice.get("message"), choice.get("delta")])), {})
    is_streamed = "delta" in choice or "finish_reason" in choice or not choice
    part.unfinished = is_streamed and not choice.get("finish_reason") and "message" not in choice
    part.said = message["content"] if isinstance(message.get("content"), str) else ""
    return part.read_choice(node, choice, choice.get("logprobs") or message.get("logprobs"))


def _responses(node: Node, wanted: int) -> Part | None:
    part = Part(
        "OpenAI Responses reply", '"include": ["message.output_text.logprobs"] and "top_logprobs": 20'
    )
    if (event := str(node.get("type"))).startswith("response."):  # the other events repeat the deltas
        part.unfinished = event not in ("response.completed", "response.incomplete", "response.failed")
        part.steps = entry_steps(node.get("logprobs") if event == "response.output_text.delta" else None)
        if part.unfinished or not isinstance(node.get("response"), dict):
            return part
        node, part.recap = node["response"], True
    elif node.get("object") != "response" and not any("content" in each for each in maps(node.get("output"))):
        return None
    contents = (content for item in maps(node.get("output")) for content in maps(item.get("content")))
    part.steps = chain(*(entry_steps(content.get("logprobs")) for content in contents))
    return part


def _llama_cpp(node: Node, wanted: int) -> Part | None:
    if "completion_probabilities" not in node and "content" not in node:
        return None
    part = Part("llama.cpp reply", '"n_probs": 20', unfinished=node.get("stop") is False)
    part.lane = node["index"] if isinstance(node.get("index"), int) else 0
    part.recap = node.get("stop") is True and not node.get("content")
    return part.read_choice(node, {}, listed(get(node, "completion_probabilities", "probs")))


def _ollama(node: Node, wanted: int) -> Part | None:
    if not isinstance(node["done"], bool) or not key_of(node, "response", "message"):
        return None
    return Part("Ollama reply", _ASK_OPENAI, entry_steps(node.get("logprobs")), unfinished=not node["done"])


_GEMINI_RESULT = ("logprobsResult", "logprobs_result")
_GEMINI_TAKEN = ("chosenCandidates", "chosen_candidates")
_GEMINI_TOP = ("topCandidates", "top_candidates")


def _gemini(node: Node, wanted: int) -> Part | None:
    candidates = [each for each in maps(node.get("candidates")) if key_of(each, *_GEMINI_RESULT, "content")]
    if not candidates and not key_of(node, *_GEMINI_RESULT, *_GEMINI_TAKEN, *_GEMINI_TOP):
        return None
    part = Part("Gemini reply", '"responseLogprobs": true and "logprobs": 20')
    candidate = part.choose(candidates, wanted) if candidates else node
    result = maps([get(candidate, *_GEMINI_RESULT), candidate])[0]
    # Gemini leaves out a field that is 0.
    taken = [{"logProbability": 0.0} | c if "tokenId" in c else c for c in maps(get(result, *_GEMINI_TAKEN))]
    part.steps = paired_steps(taken, [top.get("candidates") for top in maps(get(result, *_GEMINI_TOP))])
    part.unfinished = not get(candidate, "finishReason", "finish_reason")
    return part


def _tgi(node: Node, wanted: int) -> Part | None:
    part = Part("TGI reply", '"details": true and "top_n_tokens": 5')
    if is_entry(node.get("token")):
        part.steps = paired_steps([node["token"]], [node.get("top_tokens")])
        part.unfinished = node.get("generated_text") is None
        return part
    details = maps([node.get("details"), node])[0]
    if "generated_text" not in node and not (
        "tokens" in details and key_of(details, "prefill", "top_tokens")
    ):
        return None
    prompt = "".join(str(token.get("text") or "") for token in maps(details.get("prefill")))
    choice = part.choose([details, *maps(details.get("best_of_sequences"))], wanted)
    part.steps = chain([prompt], paired_steps(choice.get("tokens"), choice.get("top_tokens")))
    return part


def _sglang(node: Node, wanted: int) -> Part | None:
    about = maps([node.get("meta_info"), node])[0]
    prompt = paired_steps(about.get("input_token_logprobs"), about.get("input_top_logprobs"))
    tops = about.get("output_top_logprobs")
    tops = tops if any(listed(tops)) else about.get("output_token_ids_logprobs")  # those that were asked for
    part = Part("SGLang reply", '"return_logprob": true and "top_logprobs_num": 20')
    part.steps = chain(prompt, paired_steps(about.get("output_token_logprobs"), tops))
    part.lane = str(about.get("id"))  # the streams of a batch are interleaved
    part.unfinished = "finish_reason" in about and not about["finish_reason"]
    part.cumulative = len(listed(about.get("output_token_logprobs"))) == about.get("completion_tokens")
    return part


def _cohere(node: Node, wanted: int) -> Part | None:
    """It gives one text for a run of tokens, and no alternatives."""
    is_streamed = isinstance(node["logprobs"], dict)
    runs = maps([node["logprobs"]] if is_streamed else node["logprobs"])
    if not runs or not all("token_ids" in run and isinstance(run.get("logprobs"), list) for run in runs):
        return None
    steps = (
        step({"token": "" if at else run.get("text") or "", "logprob": value}, None)
        for run in runs
        for at, value in enumerate(run["logprobs"])
    )
    return Part("Cohere reply", "another API, since Cohere's lists no alternatives", steps, is_streamed)


def _lm_eval(node: Node, wanted: int) -> Part | None:
    """A multiple-choice sample of lm-evaluation-harness is one position, whose tokens are the choices."""
    asked, answers = list(map(_values, _values(node.get("arguments")))), listed(node["filtered_resps"])
    if not 1 < len(asked) == len(answers) or any(len(listed(each)) != 2 for each in (*asked, *answers)):
        raise Malformed("this sample has no log-likelihood for each of several choices")
    # For acc_mutual_info, each choice is scored again with no context.
    scored = [(*pair, answer[0]) for pair, answer in zip(asked, answers, strict=True)]
    scored = [each for each in scored if each[0]] or scored
    varies = len({str(ending) for _, ending, _ in scored}) > 1  # some tasks vary the context instead
    top = [{"token": ending if varies else context, "logprob": value} for context, ending, value in scored]
    prompt = str(scored[0][0]) if varies else ""
    return Part("lm-evaluation-harness sample", "--log_samples", [prompt, step(None, top)])


def _values(node: Any) -> list[Any]:
    return list(node.values()) if isinstance(node, dict) else listed(node)


def _fragment(node: Node, wanted: int) -> Part | None:
    """A piece that someone cut out of a reply: an entry, a list of alternatives, logprobs or a choice."""
    part, top = Part("reply fragment", _ASK_OPENAI), node.get("top_logprobs")
    is_one_top = bool(top) and (isinstance(top, dict) or any(map(is_entry, listed(top)[:1])))
    if is_id_map(node) or (is_entry(node) and key_of(node, *TOP)) or is_one_top:
        part.unfinished = True
        return part.read_choice({}, {}, [node])
    is_legacy = "token_logprobs" in node or any(type(each) is not float for each in listed(top)[:1])
    if is_legacy or any(starts_with_entry(node.get(key)) for key in _CHAT_LISTS):
        return part.read_choice({}, {}, node)
    if starts_with_entry(node.get("logprobs")) or {"finish_reason", "logprobs"} <= node.keys():
        return part.read_choice({}, node, node["logprobs"])
    return None


# Each shape, after the keys of which an object needs one to be tried as it. The first that fits is taken.
SHAPES: list[tuple[tuple[str, ...], Callable[[Node, int], Part | None]]] = [
    (("choices", "outputs"), _openai),
    (("type", "output"), _responses),
    (("completion_probabilities", "stop"), _llama_cpp),
    (("done",), _ollama),
    (("candidates", *_GEMINI_RESULT, *_GEMINI_TAKEN, *_GEMINI_TOP), _gemini),
    (("generated_text", "details", "prefill", "top_tokens"), _tgi),
    (("meta_info", "output_token_logprobs"), _sglang),
    (("logprobs",), _cohere),
    (("filtered_resps",), _lm_eval),
    ((*TOP, *_CHAT_LISTS, "logprobs", "token_logprobs"), _fragment),
]
MARKS = {key for keys, _ in SHAPES for key in keys}


def part_of(node: Node, wanted: int) -> Part | None:
    if is_id_map(node):
        return _fragment(node, wanted)
    # A map of tokens to numbers may have a token that is called "choices".
    if len(node) >= 100 or not any(isinstance(value, dict | list | str) for value in node.values()):
        return None
    parts = (shape(node, wanted) for keys, shape in SHAPES if key_of(node, *keys))
    return next(filter(None, parts), None)
