"""vLLM."""

from logitlab.engines import openai
from logitlab.sampling.engine import Engine, Server
from logitlab.sampling.rules import Rules

# fmt: off
ENGINE = Engine(
    "vllm", "0.35.0", label="vLLM", was_run=True,
    order=("logit_bias", "repetition_penalty", "frequency_penalty", "presence_penalty", "temperature",
           "min_p", "top_k", "top_p"),
    rules=Rules(top_k_keeps_ties=True, lowest_temperature=0.01, largest_bias=100, counts_skip_prompt=True),
    accepts=openai.API.accepts,
    refuses_zero=("top_p",),
    off={"top_k": -1},  # older versions refuse 0
    hidden=("repetition_penalty", "temperature", "top_k", "top_p", "min_p"),
    hints=r"extra_body|repetition_penalty|min_tokens|prompt_logprobs|(stop|allowed)_token_ids|bad_words",
    tells=r"override_generation_config",
    programs=r"vllm(\.entrypoints\.\S+|-openai.*)?",
    # It lists 20 logprobs unless it was started with --max-logprobs, and its refusal states the limit.
    server=Server(owned_by="vllm", fingerprint="vllm-.*", most_logprobs=None,
                  may_report_after_samplers=True, continues_chat=True,
                  no_thinking=openai.TEMPLATE_WITHOUT_THINKING),
)
# fmt: on
