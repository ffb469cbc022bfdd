"""What an audit or a replay found, in words."""

from typing import NamedTuple


class Finding(NamedTuple):
    explanation: str
    remedy: str
