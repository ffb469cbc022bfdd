"""The list of samplers."""

from difflib import get_close_matches

from logitlab.errors import LogitlabError
from logitlab.sampling import cuts, dry, feedback, penalties, temperatures
from logitlab.sampling.sampler import Sampler

# In the order that they run when no engine is chosen.
_DECLARED = (
    penalties.LOGIT_BIAS,
    penalties.REPETITION_PENALTY,
    penalties.FREQUENCY_PENALTY,
    penalties.PRESENCE_PENALTY,
    dry.DRY,
    temperatures.TEMPERATURE,
    temperatures.SMOOTHING,
    cuts.TOP_K,
    cuts.TOP_P,
    cuts.MIN_P,
    cuts.TOP_A,
    cuts.TYPICAL_P,
    cuts.TAIL_FREE,
    cuts.EPSILON,
    cuts.ETA,
    cuts.TOP_N_SIGMA,
    cuts.TOP_H,
    cuts.XTC,
    temperatures.DYNAMIC_TEMPERATURE,
    feedback.MIROSTAT_1,
    feedback.MIROSTAT_2,
    feedback.ADAPTIVE_P,
)
SAMPLERS = {sampler.name: sampler for sampler in _DECLARED}
COMMON = ("temperature", "top_k", "top_p", "min_p")  # every chain starts with these
_BY_LABEL = {sampler.label.lower().replace("-", "_").replace(" ", "_"): sampler for sampler in _DECLARED}


def sampler_named(name: object) -> Sampler:
    """By its name, or by its label as the screen shows it."""
    key = str(name).strip().lower().replace("-", "_").replace(" ", "_")
    if sampler := SAMPLERS.get(key) or _BY_LABEL.get(key):
        return sampler
    close = get_close_matches(key, SAMPLERS, n=1)
    hint = f"Did you mean {close[0]}?" if close else f"The samplers are {', '.join(SAMPLERS)}"
    raise LogitlabError(f"there is no sampler called {name!r}", hint=hint)
