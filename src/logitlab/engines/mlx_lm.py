"""mlx-lm, for Apple's MLX."""

from logitlab.engines import llama_cpp, openai
from logitlab.sampling.engine import Engine, Server
from logitlab.sampling.rules import Rules

# fmt: off
ENGINE = Engine(
    "mlx-lm", "0.32.2", was_run=True,
    order=("logit_bias", "repetition_penalty", "presence_penalty", "frequency_penalty", "top_p", "min_p",
           "xtc", "top_k", "temperature"),
    defaults={"temperature": 0},
    rules=Rules(greedy_skips_cuts=True, top_p_keeps_ties=True, top_p_zero_is_off=True, xtc_must_exceed=True,
                penalty_window=20),
    names={**llama_cpp.XTC_NAMES,
           **{f"{kind}_penalty.window": f"{kind}_context_size"
              for kind in ("repetition", "presence", "frequency")}},
    off={"repetition_penalty": 0},
    hidden=("temperature", "top_k", "top_p", "min_p"),
    tells=r"(repetition|presence|frequency)_context_size",
    programs=r"mlx_lm(\.\w+)?",
    flags={"--temp": "temperature"},
    # The fingerprint is its own version, then MLX's, then the platform.
    server=Server(fingerprint=r"\d+\.\d+\.\d+-\d+\.\d+\.\d+.*-.+", most_logprobs=11, logprobs_is_switch=True,
                  misnames_tokens=True, no_thinking=openai.TEMPLATE_WITHOUT_THINKING),
)
# fmt: on
