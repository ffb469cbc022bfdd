"""One error family: what failed, where, and what to try."""


class LogitlabError(ValueError):
    """Bad input, a bad setting or a failed request. The text is meant for the user."""

    def __init__(self, what: str, *, where: str = "", hint: str = "") -> None:
        super().__init__(what)
        self.what = what
        self.where = where
        self.hint = hint

    def at(self, where: str) -> "LogitlabError":
        """The same error, said of a file or a place in one."""
        return LogitlabError(self.what, where=where, hint=self.hint)

    def __str__(self) -> str:
        text = f"{self.where}: {self.what}" if self.where else self.what
        return f"{text}. {self.hint}" if self.hint else text


class Cancelled(Exception):
    """Raised by a progress callback to unwind work that nobody wants any more."""
