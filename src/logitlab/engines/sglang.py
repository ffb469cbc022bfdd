"""SGLang."""

from collections.abc import Iterator, Sequence

from logitlab.engines import openai
from logitlab.sampling.engine import Engine, Route, Server
from logitlab.sampling.rules import Rules
from logitlab.sampling.steps import Step


def _traps(steps: Sequence[Step]) -> Iterator[str]:
    if {"top_k", "top_p"} <= {step.name for step in steps}:
        yield "SGLang's cuts are joint: top-p measures the whole distribution, not what top-k left"


# fmt: off
ENGINE = Engine(
    "sglang", "00a85bf6", label="SGLang",
    order=("logit_bias", "repetition_penalty", "frequency_penalty", "presence_penalty", "temperature",
           "top_k", "top_p", "min_p"),
    rules=Rules(joint_cuts=True, top_p_must_exceed=True, counts_skip_prompt=True,
                repetition_skips_prompt=True),
    traps=_traps,
    refuses_zero=("top_p",),
    off={"top_k": -1},  # it refuses 0
    hidden=("repetition_penalty", "temperature", "top_k", "top_p", "min_p"),
    tells=r"(preferred_)?sampling_params",
    programs=r"sglang(\.\S+)?",
    server=Server(owned_by="sglang", most_logprobs=1000, native=Route("/generate", nest="sampling_params"),
                  may_report_after_samplers=True, no_thinking=openai.TEMPLATE_WITHOUT_THINKING),
)
# fmt: on
