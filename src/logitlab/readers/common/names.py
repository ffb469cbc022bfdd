"""What the name of a column, a key or a variable says about its content."""

import re
from functools import lru_cache
from typing import Literal

from logitlab.readers.common.raw import Scale

Role = Scale | Literal["token", "id", "rank", "position", "prompt", "count", "value", "other"]

# Best first: a table with logits and probabilities has usually rounded the probabilities.
VALUE_ROLES: tuple[Role, ...] = ("logits", "logprobs", "probs", "percent", "value")
SCALES: dict[Role | None, Scale] = {s: s for s in ("logits", "logprobs", "probs", "percent")}

# The first match wins. A pattern is matched against the whole name, as lower-case words.
_PATTERNS: list[tuple[Role, str]] = [
    ("other", r".*\b(cum|cumul\w*|cumsum|running|bias|entropy|delta|diff|shape|size)\b.*"),
    ("other", r".*\b(neg|negative|nll|surprisal|loss|log ?(2|10))\b.*|temperatures?|temps?"),
    ("logits", r".*\blogits?\b.*"),
    ("logprobs", r".*\b((log|ln) ?(p|probs?|probabilit\w+|softmax|likelihoods?)|lp)\b.*"),
    ("percent", r".*(%|\b(percent\w*|pct)\b).*"),
    ("probs", r"p|p (token|word|x)|.*\b(probs?|probas?|probabilit\w+|softmax|likelihoods?|chances?)\b.*"),
    ("id", r"(token|tok|vocab|top|top ?k) ?(ids?|idx|index|indices)|ids?|indices"),
    ("rank", r"rank|index|idx|no|nr|#|row|unnamed 0"),
    ("position", r"(token )?(position|pos|step|timestep)s?( (id|index|idx))?"),
    ("prompt", r"prompts?|contexts?|prefix"),
    ("count", r"(.* )?counts?|n|freq|frequency|draws|hits|observed|occurrences|times"),
    ("token", r"((next|top|decoded|candidate|top ?k) ?)?(tokens?|tok|words?)( ?(str|strings?|text))?"),
    ("token", r"vocab|vocabulary|texts?|labels?|names?|pieces?|candidates?|terms?|class(es)?"),
    ("value", r"(raw )?(scores?|values?|weights?)"),
]


@lru_cache(maxsize=4096)
def role_of(name: str) -> Role | None:
    if len(name) > 60:
        return None
    words = " ".join(re.findall(r"[^\W_]+|[%#]", re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", name).lower()))
    return next((role for role, pattern in _PATTERNS if re.fullmatch(pattern, words)), None)
