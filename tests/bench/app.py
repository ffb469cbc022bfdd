"""The installed app on a real pty: launch, keys, bytes, lag, idling and memory."""

import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil

from tests.terminal import LOGITLAB, Terminal

LARGE = 262_144
KEYS = 19  # from T = 1 down to 0.05
LINK_BYTES_A_SECOND = 125_000
REPEAT_SECONDS = 1 / 30
STREAM_SECONDS = float(os.environ.get("STREAM_SECONDS", 600))
VIEWS = ("draws", "sweep", "converge", "info", "compare", "text", "audit")
EMPTY_APP = """
from textual.app import App
from textual.widgets import Static
class Empty(App):
    def compose(self):
        yield Static("ready")
Empty().run()
"""


def large_logits():
    """Zipf's law with noise, shuffled, in float32: the shape of a real model's output."""
    random = np.random.default_rng(0)
    logits = -1.1 * np.log(np.arange(1, LARGE + 1)) + random.normal(0, 0.3, LARGE)
    return random.permutation(logits).astype(np.float32)


def until(terminal, marker, start=0):
    while marker not in terminal.output[start:]:
        assert terminal.read(30), f"{marker} never came:\n{terminal.text}"
    return time.perf_counter()


def ready(*arguments, size):
    terminal = Terminal(LOGITLAB, *arguments, size=size)
    until(terminal, b"sampling noise")
    terminal.drain(1.5)
    return terminal


def launch():
    times = {"empty": [], "table": [], "charts": []}
    for _ in range(15):
        with Terminal(sys.executable, "-c", EMPTY_APP, size=(120, 40)) as terminal:
            times["empty"].append(until(terminal, b"ready") - terminal.started)
        with Terminal(LOGITLAB, size=(120, 40)) as terminal:
            times["table"].append((table := until(terminal, b"grass")) - terminal.started)
            times["charts"].append(until(terminal, "┤".encode()) - table)
    empty, table, charts = (1000 * statistics.median(each) for each in times.values())
    print(
        f"launch: {table / empty:.2f}x an empty app ({table:.0f} ms against {empty:.0f});"
        f" charts {charts:.0f} ms later"
    )


def press(terminal, key, shows):
    """Seconds to the end of the paint that shows the new value, and all the bytes that the key caused."""
    start, pressed = len(terminal.output), time.perf_counter()
    terminal.send(key)
    painted = until(terminal, shows, start)
    while terminal.read(0.003):
        painted = time.perf_counter()
    terminal.drain(0.35)
    return painted - pressed, len(terminal.output) - start


def keys(large, size):
    for view in VIEWS:
        flags = ("--top-p", "0.95", "--view", view)
        with ready(*flags, size=size) as small, ready(large, *flags, size=size) as big:
            # In turns, so that both meet the same load on the machine.
            runs = [
                [press(each, "-", f"temperature {1 - 0.05 * n:.2f}".encode()) for each in (small, big)]
                for n in range(1, KEYS + 1)
            ]
        (fast, slow), sent = np.median(np.array(runs)[:, :, 0], axis=0) * 1000, np.array(runs)[:, :, 1] / 1000
        line = f"key, {size[0]}x{size[1]}, {view}: {slow / fast:.2f}x"
        line += f" ({slow:.0f} ms at {LARGE:,} tokens, {fast:.0f} ms at 8)"
        if view == "draws":
            line += "; KB a key, median and most: {:.1f}, {:.1f} at 8 and {:.1f}, {:.1f} at {:,}".format(
                *(summary(sent[:, side]) for side in (0, 1) for summary in (np.median, np.max)), LARGE
            )
        print(line)


def lag(source, size):
    """The link is simulated: each chunk queues behind the last and takes its time at 1 Mbit/s."""
    with ready(source, "--top-p", "0.95", size=size) as terminal:
        delivered = began = time.perf_counter()

        def carry(deadline):
            nonlocal delivered
            chunk = terminal.read(deadline - time.perf_counter())
            if chunk:
                delivered = max(delivered, time.perf_counter()) + len(chunk) / LINK_BYTES_A_SECOND
            return chunk

        for count in range(100):
            while time.perf_counter() < (due := began + count * REPEAT_SECONDS):
                carry(due)
            terminal.send("+")
        last_key = time.perf_counter()
        while carry(time.perf_counter() + 0.6):
            pass
        lost = "no key lost" if "temperature 6.00" in terminal.text else "KEYS LOST"
    print(
        f"lag, {size[0]}x{size[1]}, {Path(source).stem}:"
        f" {1000 * (delivered - last_key):.0f} ms to the last byte; {lost}"
    )


def idle():
    with ready(size=(120, 40)) as terminal:
        process, start = psutil.Process(terminal.child.pid), len(terminal.output)
        process.cpu_percent()
        terminal.read(10)
        print(f"idle: {len(terminal.output) - start} bytes and {process.cpu_percent():.1f}% CPU in 10 s")


def memory(large):
    with ready(large, "--top-p", "0.95", size=(120, 40)) as terminal:
        process = psutil.Process(terminal.child.pid)

        def resident():
            return f"{process.memory_info().rss / 1e6:.0f}"

        for key in "2345671":
            terminal.send(key)
            terminal.drain(1.5)
        marks = [resident()]
        for edit in range(1, 1001):
            terminal.send("lj" if edit % 2 else "hj")  # each on another token, so each is an undo step
            terminal.drain(0.03)
            marks += [resident()] * (edit % 500 == 0)
        terminal.send("p")
        for _ in range(2):
            end = time.monotonic() + STREAM_SECONDS / 2
            while time.monotonic() < end:
                terminal.read(0.5)
            marks.append(resident())
    print("memory, MB: {} after every view; {} and {} after 500 and 1,000 edits;".format(*marks), end=" ")
    print(f"{marks[3]} and {marks[4]} after {STREAM_SECONDS / 2:.0f} and {STREAM_SECONDS:.0f} s of streaming")


def main(parts=("launch", "keys", "lag", "idle", "memory")):
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(XDG_CONFIG_HOME=folder, XDG_STATE_HOME=folder)
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed app starts from bytecode
        np.save(large := f"{folder}/large.npy", large_logits())
        if "launch" in parts:
            launch()
        for size in ((80, 24), (120, 40)):
            if "keys" in parts:
                keys(large, size)
            for source in ("eight-words", large) if "lag" in parts else ():
                lag(source, size)
        if "idle" in parts:
            idle()
        if "memory" in parts:
            memory(large)
