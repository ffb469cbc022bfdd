"""An option whose value is a list of texts, and how a chain writes one."""

from collections.abc import Sequence
from urllib.parse import quote, unquote

from logitlab.errors import LogitlabError

MAX_TEXTS = 256


class Texts:
    """Written with / between the texts and as in a URL, since a chain gives , : and / a meaning."""

    def __str__(self) -> str:
        return "a list of texts"

    def check(self, given: object, name: str) -> tuple[str, ...]:
        if isinstance(given, str):
            given = [unquote(text.replace("\\n", "\n").replace("\\t", "\t")) for text in given.split("/")]
        if not isinstance(given, list | tuple) or not all(isinstance(text, str) for text in given):
            raise LogitlabError(f"{name} must be {self}, not {str(given)[:40]}")
        if len(given) > MAX_TEXTS:
            raise LogitlabError(f"{name} can hold at most {MAX_TEXTS} texts, not {len(given):,}")
        return tuple(dict.fromkeys(filter(None, given)))


def texts_text(texts: Sequence[str]) -> str:
    """What `Texts.check` reads."""
    return "/".join(quote(text, safe="*#<>|", errors="replace").replace("%0A", "\\n") for text in texts)
