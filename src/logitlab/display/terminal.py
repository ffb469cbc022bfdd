"""What the terminal can show."""

import os
import sys


def is_utf8() -> bool:
    """Python quietly upgrades the C locale to UTF-8, but a user who sets LC_ALL=C means it."""
    encoding = (sys.stdout.encoding or "").lower().replace("-", "")
    locale = os.environ.get("LC_ALL") or os.environ.get("LC_CTYPE") or os.environ.get("LANG") or ""
    named = locale.partition(".")[2].partition("@")[0].lower().replace("-", "")
    return encoding == "utf8" and locale not in ("C", "POSIX") and named in ("", "utf8")
