"""`logitlab diff` on two .npy files of 2,000 positions and 128,256 tokens, beside a plain SciPy script."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

POSITIONS, TOKENS = int(os.environ.get("POSITIONS", 2000)), 128_256
SCIPY = """
import sys
import numpy as np
from scipy.special import rel_entr, softmax
first, second = (np.load(path, mmap_mode="r") for path in sys.argv[1:])
print(np.mean([rel_entr(softmax(p), softmax(q)).sum() for p, q in zip(first, second)]))
"""
# A child's peak memory starts from its parent's, so a small process starts it, and not this one.
MEASURED = """
import resource, subprocess, sys
subprocess.run([sys.executable, *sys.argv[1:]], stderr=subprocess.DEVNULL, check=True)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss, file=sys.stderr)
"""


def write_pair(folder):
    """Logits that fall with the log of their rank, as a model's do, and the same with noise."""
    random, paths = np.random.default_rng(0), [folder / "first.npy", folder / "second.npy"]
    base = (-1.5 * np.log(random.permutation(TOKENS) + 1)).astype(np.float32)
    noise = random.standard_normal(2 * TOKENS, np.float32)
    with paths[0].open("wb") as first, paths[1].open("wb") as second:
        header = {"descr": "<f4", "fortran_order": False, "shape": (POSITIONS, TOKENS)}
        for file in (first, second):
            np.lib.format.write_array_header_1_0(file, header)
        for one, other in random.integers(TOKENS, size=(POSITIONS, 2)):
            row = 12 + base + noise[one : one + TOKENS]
            first.write(row.tobytes())
            second.write((row + 0.3 * noise[other : other + TOKENS]).tobytes())
    return paths


def run(*arguments):
    """What it printed, its seconds of CPU and its peak memory in MB."""
    done = subprocess.run([sys.executable, "-c", MEASURED, *arguments], capture_output=True, check=True)
    seconds, kilobytes = map(float, done.stderr.split())
    return json.loads(done.stdout), seconds, kilobytes / 1024


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        paths = write_pair(Path(folder))
        expected, theirs, _ = run("-c", SCIPY, *paths)
        print(f"diff, {POSITIONS:,} x {TOKENS:,}: the SciPy script takes {theirs:.1f} s of CPU for KL alone")
        for flags in ([], ["-t", "0.8"], ["--engine", "llama.cpp"], ["-t", "0.8", "--top-p", "0.95"]):
            result, ours, megabytes = run("-m", "logitlab", "diff", *paths, *flags, "--format", "json")
            assert abs(result["kl_nats"]["mean"] / expected - 1) < 1e-4
            label = " ".join(flags) or "no samplers"
            print(f"  {label}: {ours:.1f} s, {ours / theirs:.2f}x its time, {megabytes:.0f} MB at most")


if __name__ == "__main__":
    main()
