"""mlx-lm, for Apple's MLX."""

from logitlab.engines import openai
from logitlab.sampling.engine import Engine, Server
from logitlab.sampling.rules import Rules

# fmt: off
ENGINE = Engine(
    "mlx-lm", "0.32.2", was_run=True,
    order=("logit_bias", "repetition_penalty", "presence_penalty", "frequency_penalty", "top_p", "min_p",
           "xtc", "top_k", "temperature"),
    defaults={"temperature": 0},
    rules=Rules(penalty_window=20),
    names={"xtc": "xtc_threshold", "xtc.chance": "xtc_probability"},
    hidden=("temperature", "top_k", "top_p", "min_p"),
    programs=r"mlx_lm(\.\w+)?",
    flags={"--temp": "temperature"},
    # The fingerprint is its own version, then MLX's, then the platform.
    server=Server(fingerprint=r"\d+\.\d+\.\d+-\d+\.\d+\.\d+.*-.+", most_logprobs=11, logprobs_is_switch=True,
                  no_thinking=openai.TEMPLATE_WITHOUT_THINKING),
)
# fmt: on
