"""SGLang."""

from logitlab.engines import openai
from logitlab.sampling.engine import Engine, Route, Server
from logitlab.sampling.rules import Rules

# fmt: off
ENGINE = Engine(
    "sglang", "00a85bf6", label="SGLang",
    order=("logit_bias", "repetition_penalty", "frequency_penalty", "presence_penalty", "temperature",
           "top_p", "top_k", "min_p"),
    rules=Rules(counts_skip_prompt=True),
    refuses_zero=("top_p",),
    off={"top_k": -1},  # it refuses 0
    hidden=("repetition_penalty", "temperature", "top_k", "top_p", "min_p"),
    programs=r"sglang(\.\S+)?",
    server=Server(owned_by="sglang", native=Route("/generate", nest="sampling_params"),
                  may_report_after_samplers=True, no_thinking=openai.TEMPLATE_WITHOUT_THINKING),
)
# fmt: on
