"""How often the screen may be repainted."""

BURST = 3.0
PER_SECOND = 10.0


class Pace:
    """Single keys paint at once; a held key ten times a second, or output would queue on a slow link."""

    def __init__(self) -> None:
        self._credit, self._at = BURST, 0.0

    def wait(self, now: float) -> float:
        """Seconds until the next paint is due."""
        self._credit, self._at = min(self._credit + (now - self._at) * PER_SECOND, BURST), now
        return max(1 - self._credit, 0) / PER_SECOND

    def painted(self) -> None:
        self._credit = max(self._credit - 1, 0)
