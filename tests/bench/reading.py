"""How long large files take to open, beside the standard library's bare parse of the same bytes."""

import csv
import gc
import io
import json
import time
from functools import partial

import numpy as np

from logitlab.readers.read import read_data


def words(count):
    return [f" tok{index}" if index % 3 else f"wörd{index}" for index in range(count)]


def logits(count):
    return np.random.default_rng(0).normal(0, 3, count).round(5).tolist()


def table(rows):
    lines = (f"{token},{logit}\n" for token, logit in zip(words(rows), logits(rows), strict=True))
    return ("token,logit\n" + "".join(lines)).encode()


def reply(megabytes):
    top = [
        {"token": token, "logprob": -0.7123456 * rank - 0.8, "bytes": list(token.encode())}
        for rank, token in enumerate(words(20))
    ]
    entry = {**top[1], "top_logprobs": top}
    content = [entry] * int(megabytes * 1e6 / len(json.dumps(entry)))
    return json.dumps({"choices": [{"index": 0, "message": {}, "logprobs": {"content": content}}]}).encode()


def bare_csv(data):
    rows = list(csv.reader(io.StringIO(data.decode())))[1:]
    return [row[0] for row in rows], np.array([float(row[1]) for row in rows])


def best_seconds(work, repeats=3):
    """The readers pause the garbage collector, so it is paused for their peers too."""
    times = []
    for _ in range(repeats):
        gc.disable()
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
        gc.enable()
    return min(times)


def main() -> None:
    cases = [
        ("262,144-row CSV", table, 262_144, "csv.reader", bare_csv),
        ("50 MB chat reply", reply, 50, "json.loads", json.loads),
    ]
    for label, make, size, peer_name, peer in cases:
        data = make(size)
        ours = best_seconds(partial(read_data, data, label))
        theirs = best_seconds(partial(peer, data))
        quarter = best_seconds(partial(read_data, make(size // 4), label))
        growth = ours / quarter * (size // 4) / size
        print(
            f"{label}: {ours:.2f} s of CPU, {ours / theirs:.1f}x {peer_name}; "
            f"the cost of a byte is {growth:.2f}x that at a quarter of the size"
        )


if __name__ == "__main__":
    main()
