"""Which slot of the key-value cache holds which token. Texts that begin alike share their slots."""

from collections.abc import Sequence

import numpy as np

_NO_PARENT = -1
_FREE = -1


class SlotTree:
    """A tree of tokens in a fixed number of slots. When they run out, the branches longest unused go."""

    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        self._slot_of: dict[tuple[int, int], int] = {}  # by the parent's slot and the token
        self._key_of: dict[int, tuple[int, int]] = {}
        self._last_used = np.full(capacity, _FREE)
        self._clock = 0

    def path(self, ids: Sequence[int]) -> list[int]:
        """The slots of as many of the first tokens as are held."""
        path, parent = [], _NO_PARENT
        for token in ids:
            if (slot := self._slot_of.get((parent, token))) is None:
                break
            path.append(parent := slot)
        return path

    def vacant(self, count: int, keeping: Sequence[Sequence[int]]) -> list[int] | None:
        """Slots to write to, or None if the paths to keep leave too few."""
        self._clock += 1
        for path in keeping:
            self._last_used[path] = self._clock
        if np.count_nonzero(self._last_used < self._clock) < count:
            return None
        # A token is used whenever its descendants are, so dropping everything up to an age leaves no orphan.
        if np.count_nonzero(self._last_used == _FREE) < count:
            age = np.partition(self._last_used, count - 1)[count - 1]
            for slot in np.flatnonzero((self._last_used <= age) & (self._last_used != _FREE)).tolist():
                del self._slot_of[self._key_of.pop(slot)]
                self._last_used[slot] = _FREE
        slots: list[int] = np.flatnonzero(self._last_used == _FREE)[:count].tolist()
        return slots

    def add(self, path: Sequence[int], ids: Sequence[int], slots: Sequence[int]) -> None:
        """Record tokens that were written after a path. One that is held already stays where it was."""
        parent = path[-1] if path else _NO_PARENT
        for token, slot in zip(ids, slots, strict=True):
            key = parent, token
            parent = self._slot_of.setdefault(key, slot)
            self._key_of[parent] = key
            self._last_used[parent] = self._clock
