"""logitlab: a lab for how a language model picks its next token. All other modules are internal."""

from logitlab.api import Logits, explore, load, logits_processor, probabilities, sample
from logitlab.errors import LogitlabError

__all__ = ["LogitlabError", "Logits", "explore", "load", "logits_processor", "probabilities", "sample"]
