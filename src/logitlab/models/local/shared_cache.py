"""One key-value cache for many texts, of a fixed size, in which a shared beginning is stored once.

Each layer keeps a row of keys and of values for each slot. A pass is given a table of slots, a line for each
text, and gathers those rows one layer at a time, so no text ever owns a copy of its past.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from transformers.cache_utils import Cache, DynamicLayer, DynamicSlidingWindowLayer

from logitlab.models.local.network import Ids, Logits, Network, SingleCache
from logitlab.models.local.slots import SlotTree

CACHE_BYTES = 2**29  # or a quarter of the weights, if that is more
MAX_SLOTS = 2**16
MAX_BATCH = 64


class _Layer(DynamicLayer):  # type: ignore[misc]
    """One layer's part in one pass."""

    def __init__(self, stores: list[Any], capacity: int, table: Any, new: int) -> None:
        super().__init__()
        self._stores, self._capacity, self._table, self._new = stores, capacity, table, new

    def get_seq_length(self) -> int:
        return int(self._table.shape[1]) - self._new

    def update(self, keys: Any, values: Any, *_: Any, **__: Any) -> tuple[Any, ...]:
        if not self._stores:
            self._stores += (x.new_empty(self._capacity, x.shape[1], x.shape[3]) for x in (keys, values))
        table = self._table.to(keys.device)
        gathered = []
        for store, states in zip(self._stores, (keys, values), strict=True):
            store[table[:, -self._new :]] = states.transpose(1, 2)
            gathered.append(store.index_select(0, table.flatten()).unflatten(0, table.shape).transpose(1, 2))
        return tuple(gathered)


class SharedCache:
    def __init__(self, network: Network, layers: int, capacity: int) -> None:
        self._network = network
        self._stores: list[list[Any]] = [[] for _ in range(layers)]
        self._tree = SlotTree(capacity)

    def clear(self) -> None:
        self._reset(self._tree.capacity)

    def batch_size(self, length: int) -> int:
        return min(max(self._tree.capacity // length - 1, 1), MAX_BATCH)

    def after_each(self, texts: Sequence[Ids]) -> dict[Ids, Logits]:
        """Texts that lack only their last token go in one pass. Any other goes alone, the shortest first."""
        found: dict[Ids, Logits] = {}
        while waiting := [ids for ids in dict.fromkeys(texts) if ids not in found]:
            paths = {ids: self._tree.path(ids[:-1]) for ids in waiting}
            ready = [ids for ids in waiting if len(paths[ids]) == len(ids) - 1][:MAX_BATCH]
            while ready and (logits := self._run(ready, [paths[ids] for ids in ready], 1)) is None:
                ready = ready[: len(ready) // 2]
            if ready:
                assert logits is not None
                found.update(zip(ready, logits[:, 0], strict=True))
            else:
                shortest = min(waiting, key=len)
                found[shortest] = self.along(shortest, 1)[0]
        return found

    def along(self, ids: Ids, rows: int) -> Logits:
        """The logits after each of the last `rows` ids."""
        if len(ids) > self._tree.capacity:
            self._reset(len(ids) + len(ids) // 2)
        logits = self._run([ids], [self._tree.path(ids[:-rows])], rows)
        assert logits is not None
        return np.asarray(logits[0])

    def _reset(self, capacity: int) -> None:
        self._stores = [[] for _ in self._stores]
        self._tree = SlotTree(capacity)

    def _run(self, texts: Sequence[Ids], paths: Sequence[list[int]], rows: int) -> Logits | None:
        """One pass over texts that lack equally many tokens, or None if they do not fit together."""
        new = len(texts[0]) - len(paths[0])
        vacant = self._tree.vacant(new * len(texts), paths)
        if vacant is None:
            return None
        fresh = [vacant[at : at + new] for at in range(0, len(vacant), new)]
        lengths = np.array([len(ids) for ids in texts])
        width = int(lengths.max())
        # Shorter texts are padded on the left, with a slot that is sure to hold numbers, and masked there.
        lines = [path + slots for path, slots in zip(paths, fresh, strict=True)]
        table = torch.from_numpy(np.array([line[:1] * (width - len(line)) + line for line in lines]))
        places = np.arange(width) - (width - lengths[:, None])
        padding = {"attention_mask": (places >= 0).astype(np.int64), "position_ids": places[:, -new:]}
        cache = Cache(layers=[_Layer(stores, self._tree.capacity, table, new) for stores in self._stores])
        tails = [ids[-new:] for ids in texts]
        logits, _ = self._network.run(tails, rows, cache, **(padding if places.min() < 0 else {}))
        for path, tail, slots in zip(paths, tails, fresh, strict=True):
            self._tree.add(path, tail, slots)
        return logits


def best_cache(network: Network) -> SharedCache | SingleCache:
    """The shared cache, if the network has only keys and values to keep and gives the same logits with it."""
    long, short = (0, 1, 2, 3, 4, 5), (0, 1, 3)
    expected, own = network.run([long], 1)
    layers = getattr(own, "layers", None)
    if not layers or any(type(layer) not in (DynamicLayer, DynamicSlidingWindowLayer) for layer in layers):
        return SingleCache(network)
    expected = np.concatenate([expected[0], network.run([short], 1)[0][0]])
    try:
        token_bytes = sum(
            (layer.keys.nbytes + layer.values.nbytes) // layer.keys.shape[2] for layer in layers
        )
        budget = max(CACHE_BYTES, sum(weights.nbytes for weights in network.module.parameters()) // 4)
        shared = SharedCache(network, len(layers), min(budget // token_bytes, MAX_SLOTS))
        shared.along(long[:-1], 1)
        found = shared.after_each([long, short])
    except Exception:  # an architecture can use its cache in a way of its own, and fail in any way
        return SingleCache(network)
    shared.clear()
    rounding = max(1e-4, 4 * torch.finfo(network.module.dtype).eps) * np.abs(expected).max()
    agrees = np.allclose([found[long], found[short]], expected, rtol=0, atol=rounding)
    return shared if agrees else SingleCache(network)
