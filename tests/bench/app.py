"""The installed app on a real pty: launch, keys, bytes, lag, idling and memory."""

import os
import re
import statistics
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import psutil

from logitlab.experiment.saved import read_experiment, save_experiment
from logitlab.sampling.settings import Settings
from logitlab.text.source import Chosen, Position, Source, index_names
from tests.captures import capture_bytes
from tests.terminal import LOGITLAB, Terminal

LARGE = 262_144
KEYS = "++++----------"  # from T = 1 up to 1.2, then down to 0.7
ROUNDS = 3  # each with newly started apps, so that no figure is remembered from the last
QUIET_SECONDS = 0.2  # with no output for this long, and nothing shown as waiting, the screen is still
TEXT_TOKENS = 20
LINK_BYTES_A_SECOND = 125_000
REPEAT_SECONDS = 1 / 30
STREAM_SECONDS = float(os.environ.get("STREAM_SECONDS", 60))
PENALTIES = "--repetition-penalty 1.1 --frequency-penalty 0.2 --presence-penalty 0.2 --history 0,1,2,3,1"
# What is timed: the file that is opened, and its flags.
CASES = {
    **{view: ("logits.npy", f"--view {view}") for view in ("draws", "sweep", "converge", "info", "compare")},
    "draws with penalties": ("logits.npy", PENALTIES),
    "text": ("text.npz", "--view text"),
    "text with safe values": ("text.npz", "--view text --zoom"),
    "audit": ("audit.logitlab.json", "--view audit"),
}
STORED_AUDIT = Path(__file__).parents[1] / "data" / "stored" / "audit-v1.json"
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


def write_cases(folder, size):
    """Normal logits with sd 3: alone, as a text that takes each top token, and under an audit's counts."""
    folder.mkdir()
    random, tokens = np.random.default_rng(0), index_names(size)
    rows = random.normal(0, 3, (TEXT_TOKENS, size)).astype(np.float32)
    np.save(folder / "logits.npy", rows[0])
    text = [
        Position(tokens, row, chosen=Chosen(tokens[top], top)) for row in rows for top in [int(row.argmax())]
    ]
    (folder / "text.npz").write_bytes(capture_bytes(Source("text", tuple(text))))
    audited = read_experiment(STORED_AUDIT.read_bytes(), "audit").experiment
    weights = np.exp(rows[0].astype(np.float64))
    counts = replace(audited.counts, counts=random.multinomial(1000, weights / weights.sum()))
    position, settings = Position(tokens, rows[0]), Settings.of()
    audit = replace(audited.audit, position=position, settings=settings, counts=counts.counts, pooled=())
    source = Source("server", (position,))
    audited = replace(audited, source=source, settings=settings, counts=counts, audit=audit)
    save_experiment(audited, str(folder / "audit.logitlab.json"))
    return folder


def until(terminal, marker, start=0):
    while marker not in terminal.output[start:]:
        assert terminal.read(30), f"{marker} never came:\n{terminal.text}"
    return time.perf_counter()


def ready(*arguments, size):
    terminal = Terminal(LOGITLAB, *arguments, size=size)
    terminal.wait_for("quit")
    terminal.drain(1)
    still(terminal)
    return terminal


def still(terminal):
    """When the last byte came, or 0 if none did."""
    last = 0
    while True:
        while terminal.read(QUIET_SECONDS):
            last = time.perf_counter()
        if not re.search("working…|fit…", terminal.text):
            return last
        assert terminal.read(30), f"it never settled:\n{terminal.text}"
        last = time.perf_counter()


def launch(folder):
    times = {"empty": [], "table": [], "charts": [], "configured": []}
    (config := Path(folder, "configured", "logitlab", "config.toml")).parent.mkdir(parents=True)
    config.write_text('theme = "light"\n')
    for _ in range(41):  # a single start varies by a fifth
        with Terminal(sys.executable, "-c", EMPTY_APP, size=(120, 40)) as terminal:
            times["empty"].append(until(terminal, b"ready") - terminal.started)
        with Terminal(LOGITLAB, size=(120, 40)) as terminal:
            times["table"].append((table := until(terminal, b"grass")) - terminal.started)
            times["charts"].append(until(terminal, b"(p = ") - table)
        with Terminal(LOGITLAB, size=(120, 40), XDG_CONFIG_HOME=str(config.parents[1])) as terminal:
            times["configured"].append(until(terminal, b"grass") - terminal.started)
    empty, table, charts, configured = (1000 * statistics.median(each) for each in times.values())
    print(
        f"launch: {table / empty:.2f}x an empty app ({table:.0f} ms against {empty:.0f});"
        f" the last figure {charts:.0f} ms later; with a config {configured / empty:.2f}x"
    )


def press(terminal, key, temperature):
    """Milliseconds to the end of the first paint and of the last, and the kilobytes that the key caused."""
    start, pressed = len(terminal.output), time.perf_counter()
    terminal.send(key)
    assert terminal.read(30), f"the key did nothing:\n{terminal.text}"
    painted = time.perf_counter()
    while terminal.read(0.002):
        painted = time.perf_counter()
    settled = max(still(terminal), painted)
    assert f"temperature {temperature:.2f}" in terminal.text, terminal.text
    return 1000 * (painted - pressed), 1000 * (settled - pressed), (len(terminal.output) - start) / 1000


def keys(folders, size):
    temperatures = 1 + np.cumsum([0.05 if key == "+" else -0.05 for key in KEYS])
    for case in os.environ.get("CASES", ",".join(CASES)).split(","):
        name, flags = CASES[case]
        small, large = ((folder / name, "--top-p", "0.95", *flags.split()) for folder in folders)
        runs = []
        for _ in range(ROUNDS):
            with ready(*small, size=size) as first, ready(*large, size=size) as second:
                # In turns, so that both meet the same load on the machine.
                for key, heat in zip(KEYS, temperatures, strict=True):
                    runs.append([press(each, key, heat) for each in (first, second)])
        painted, settled, sent = np.median(runs, axis=0).T
        most = np.max(runs, axis=0)[:, 2]
        print(
            f"key, {size[0]}x{size[1]}, {case}, at {LARGE:,} tokens / at 8:"
            f" first paint {painted[1] / painted[0]:.2f}x ({painted[1]:.0f} / {painted[0]:.0f} ms),"
            f" settled {settled[1] / settled[0]:.2f}x ({settled[1]:.0f} / {settled[0]:.0f} ms);"
            f" KB median {sent[1]:.1f} / {sent[0]:.1f}, most {most[1]:.1f} / {most[0]:.1f}"
        )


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

        for key in "23456781":
            terminal.send(key)
            terminal.drain(1.5)
        marks = [resident()]
        for edit in range(1, 1001):
            terminal.send("lj" if edit % 2 else "hj")  # each on another token, so each is an undo step
            terminal.drain(0.03)
            if edit % 500 == 0:
                marks.append(resident())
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
            launch(folder)
        if "keys" in parts:
            folders = [write_cases(Path(folder, str(size)), size) for size in (8, LARGE)]
        for size in ((80, 24), (120, 40)):
            if "keys" in parts:
                keys(folders, size)
            for source in ("eight-words", large) if "lag" in parts else ():
                lag(source, size)
        if "idle" in parts:
            idle()
        if "memory" in parts:
            memory(large)
