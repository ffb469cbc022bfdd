"""The replies of servers and tools that have a layout of their own."""

from itertools import chain
from typing import Any

from logitlab.readers.replies.entries import Malformed, Node, get, holds_probs, is_entry, key_of
from logitlab.readers.replies.part import ASK_OPENAI, Part, Steps, listed, maps, step


def llama_cpp(node: Node, wanted: int) -> Part | None:
    entries = node.get("completion_probabilities", node.get("probs"))
    if "completion_probabilities" not in node and not ("content" in node and "stop" in node):
        return None
    prompt, lane = node.get("prompt"), node.get("index")
    part = Part("llama.cpp reply", '"n_probs": 20', unfinished=node.get("stop") is False)
    part.steps = chain([prompt] if isinstance(prompt, str) else [], part.entries(entries))
    part.lane = lane if isinstance(lane, int) else 0
    part.recap = node.get("stop") is True and not node.get("content")
    part.processed = part.probs = any(map(holds_probs, maps(listed(entries)[:1])))
    return part


def ollama(node: Node, wanted: int) -> Part | None:
    if not isinstance(node.get("done"), bool) or key_of(node, ("response", "message")) is None:
        return None
    part = Part("Ollama reply", ASK_OPENAI, unfinished=not node["done"])
    part.steps = part.entries(node.get("logprobs"))
    return part


def gemini(node: Node, wanted: int) -> Part | None:
    results, lists = ("logprobsResult", "logprobs_result"), ("chosenCandidates", "chosen_candidates")
    candidates = [c for c in maps(node.get("candidates")) if key_of(c, (*results, "content"))]
    if not candidates and key_of(node, (*results, *lists, "topCandidates", "top_candidates")) is None:
        return None
    part = Part("Gemini reply", '"responseLogprobs": true and "logprobs": 20')
    candidate = part.choose(candidates, wanted) if candidates else node
    result = get(candidate, *results)
    result = result if isinstance(result, dict) else candidate
    tops = [top.get("candidates") for top in maps(part.use(get(result, "topCandidates", "top_candidates")))]
    chosen = [
        {"logProbability": 0.0} | c if "tokenId" in c else c for c in maps(part.use(get(result, *lists)))
    ]
    part.steps = part.pairs(chosen, tops)
    part.unfinished = not get(candidate, "finishReason", "finish_reason")
    return part


def tgi(node: Node, wanted: int) -> Part | None:
    part = Part("TGI reply", '"details": true and "top_n_tokens": 5', processed=True)
    if is_entry(node.get("token")):
        part.steps = part.pairs([node["token"]], [part.use(node.get("top_tokens"))])
        part.unfinished = node.get("generated_text") is None
        return part
    details = node["details"] if isinstance(node.get("details"), dict) else node
    if "generated_text" not in node and not (
        "tokens" in details and key_of(details, ("prefill", "top_tokens"))
    ):
        return None
    prefill = maps(part.use(details.get("prefill")))
    prompt = "".join(token["text"] for token in prefill if isinstance(token.get("text"), str))
    choice = part.choose([details, *maps(part.use(details.get("best_of_sequences")))], wanted)
    part.steps = chain([prompt], part.pairs(choice.get("tokens"), choice.get("top_tokens")))
    return part


def sglang(node: Node, wanted: int) -> Part | None:
    """Its entries are [logprob, id, text or null]."""
    about = node.get("meta_info", node)
    if not isinstance(about, dict) or (about is node and "output_token_logprobs" not in node):
        return None
    part = Part("SGLang reply", '"return_logprob": true and "top_logprobs_num": 20')

    def steps(side: str) -> Steps:
        tops = about.get(f"{side}_top_logprobs")
        asked_for = about.get(f"{side}_token_ids_logprobs")  # the tokens that `token_ids_logprob` named
        return part.pairs(about.get(f"{side}_token_logprobs"), tops if any(listed(tops)) else asked_for)

    part.steps = chain(steps("input"), steps("output"))
    part.lane = str(about.get("id"))  # the streams of a batch are interleaved
    part.unfinished = "finish_reason" in about and not about["finish_reason"]
    part.cumulative = len(listed(about.get("output_token_logprobs"))) == about.get("completion_tokens")
    return part


def cohere(node: Node, wanted: int) -> Part | None:
    """It gives one text for a run of tokens, and no alternatives."""
    runs = node.get("logprobs")
    streamed = isinstance(runs, dict)
    runs = [runs] if streamed else maps(runs)
    if not runs or not all("token_ids" in run and isinstance(run.get("logprobs"), list) for run in runs):
        return None
    part = Part("Cohere reply", "another API, since Cohere's lists no alternatives", unfinished=streamed)
    part.use(node["logprobs"])
    part.steps = (
        step({"token": "" if at else run.get("text") or "", "logprob": value}, None)
        for run in runs
        for at, value in enumerate(run["logprobs"])
    )
    return part


def lm_eval(node: Node, wanted: int) -> Part | None:
    """A multiple-choice sample of lm-evaluation-harness is one position, whose tokens are the choices."""
    if "filtered_resps" not in node or "arguments" not in node:
        return None
    asked, answers = [_values(each) for each in _values(node["arguments"])], listed(node["filtered_resps"])
    if len(asked) != len(answers) or not all(len(listed(each)) == 2 for each in (*asked, *answers)):
        raise Malformed("this sample has no log-likelihood for each of several choices")
    # Some tasks vary the context, and keep the continuation.
    varies = len({str(continuation) for _, continuation in asked}) > 1
    top = [
        {"token": continuation if varies else context, "logprob": answer[0]}
        for (context, continuation), answer in zip(asked, answers, strict=True)
    ]
    prompt = str(asked[0][0]) if varies else ""
    return Part("lm-evaluation-harness sample", "--log_samples", [prompt, step(None, top)])


def _values(node: Any) -> list[Any]:
    return list(node.values()) if isinstance(node, dict) else listed(node)
