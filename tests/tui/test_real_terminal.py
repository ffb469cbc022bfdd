"""The installed command on a real pty."""

import re
import signal
import sys
import termios
import time

import psutil
import pytest

from logitlab.experiment import recovery
from logitlab.storage.folders import state_folder
from tests.terminal import LOGITLAB, PATIENCE, Terminal

LEAVE_SCREEN, SHOW_CURSOR = b"\x1b[?1049l", b"\x1b[?25h"


def assert_restored(terminal):
    ending = terminal.output[terminal.output.rindex(b"\x1b[?1049h") :]
    assert LEAVE_SCREEN in ending and SHOW_CURSOR in ending and b"Traceback" not in ending
    assert termios.tcgetattr(terminal.child.child_fd)[3] & termios.ECHO


def test_keys_resizing_and_quitting():
    with Terminal(LOGITLAB, "gpt2-peaked") as terminal:
        terminal.wait_for("␣gentlemen", "1 of 50,257")
        terminal.send("T0.5\r ")
        terminal.wait_for("temperature 0.50", "99.8%", "1,000 draws")
        terminal.resize(40, 10)
        terminal.wait_for("too small")
        terminal.resize(140, 40)
        terminal.wait_for("share, %", "100%┤")
        terminal.send("q")
        assert terminal.exit_code() == 0
        assert_restored(terminal)


def cells(terminal):
    """Each cell as it looks. The colour of a blank's text does not show."""
    assert terminal.text
    rows = (terminal.screen.buffer[y] for y in range(terminal.screen.lines))
    shown = ([row[x] for x in range(terminal.screen.columns)] for row in rows)
    return [[each if each.data != " " or each.reverse else each.bg for each in row] for row in shown]


@pytest.mark.parametrize("view", ["1", "3", "5"])
def test_partial_repaints_leave_what_a_full_one_would(view, tmp_path):
    (table := tmp_path / "wide.csv").write_text("token,logit\nthe,2\n猫猫,1.5\ncode,1\n犬,0\n", "utf-8")
    with Terminal(LOGITLAB, table, size=(120, 40)) as terminal:
        terminal.wait_for("(p = ")
        terminal.send(view)
        for step in range(1, 7):
            terminal.send("-")
            terminal.wait_for(f"temperature {1 - step / 20:.2f}")
        terminal.send("jj")
        terminal.wait_for("▸ code")
        terminal.drain(1)
        text, patched = terminal.text, cells(terminal)
        terminal.resize(60, 10)  # nothing of the panels is left, so they are then painted whole
        terminal.wait_for("too small")
        terminal.resize(120, 40)
        terminal.wait_for(*text.splitlines())
        assert cells(terminal) == patched


def test_a_key_sends_a_row_from_its_first_change():
    with Terminal(LOGITLAB) as terminal:
        terminal.wait_for("grass", "(p = ")
        terminal.drain(0.5)
        start = len(terminal.output)
        terminal.send("+")
        terminal.wait_for("temperature 1.05")
        terminal.drain(0.3)
        assert b"temperature" not in terminal.output[start:]


def test_piped_data_leaves_the_keyboard_alive():
    with Terminal("sh", "-c", f"echo 'quit 1\nquay 0' | {LOGITLAB} - 2>/dev/null") as terminal:
        terminal.wait_for("quay")
        terminal.send("+")
        terminal.wait_for("temperature 1.05")
        terminal.send("\x03")
        assert terminal.exit_code() == 0


def test_explore_returns_to_the_script():
    program = "import logitlab; logitlab.explore({'oak': 1, 'ash': 0}); print('back again')"
    with Terminal(sys.executable, "-c", program) as terminal:
        terminal.wait_for("oak", "73.1%")
        terminal.send("q")
        assert terminal.exit_code() == 0 and b"back again" in terminal.output


@pytest.mark.parametrize("environment", [{"LC_ALL": "C"}, {"PYTHONIOENCODING": "latin-1"}])
def test_a_terminal_without_utf8_gets_seven_bits(environment, tmp_path):
    (path := tmp_path / "tea.csv").write_text("token,logit\n茶,1\ntea,0\n", "utf-8")
    with Terminal(LOGITLAB, path, size=(140, 40), **environment) as terminal:
        terminal.wait_for("\\u8336", "noise band", "100%")
        terminal.send("?")
        terminal.wait_for("Help")
        assert terminal.output.isascii()


@pytest.mark.parametrize(
    ("environment", "forbidden"),
    [
        ({"NO_COLOR": "1"}, rb"[\[;](3[0-8]|4[0-8]|9[0-7])(;\d+)*m"),
        ({"TERM": "linux", "COLORTERM": ""}, rb"[34]8;[25];"),
        ({"COLORTERM": ""}, rb"[34]8;2;\d+;\d+;\d+"),
    ],
)
def test_only_colours_that_the_terminal_has(environment, forbidden):
    with Terminal(LOGITLAB, size=(140, 40), **environment) as terminal:
        terminal.wait_for("▸ the")
        terminal.send("e")
        terminal.wait_for("▸ none")
        assert not re.search(forbidden, terminal.output)


def test_a_dumb_terminal_is_sent_to_show():
    with Terminal(LOGITLAB, TERM="dumb") as terminal:
        assert terminal.exit_code() == 2 and b"logitlab show" in terminal.output


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_a_signal_keeps_the_edits_and_restores_the_terminal(number):
    with Terminal(LOGITLAB) as terminal:
        terminal.wait_for("grass")
        terminal.send("L")
        terminal.wait_for("3.10", "(p = ")
        terminal.child.kill(number)
        assert terminal.exit_code() == 128 + number
        assert_restored(terminal)
    assert recovery.kept()


def test_a_lost_terminal_ends_the_app_even_if_no_signal_reaches_it():
    with Terminal("sh", "-c", f"trap : HUP; {LOGITLAB}; true") as terminal:
        terminal.wait_for("grass")
        terminal.send("L")
        terminal.wait_for("3.10")
        (app,) = psutil.Process(terminal.child.pid).children()
        terminal.child.ptyproc.fileobj.close()
        _, alive = psutil.wait_procs([app], PATIENCE)
        for each in alive:
            each.kill()
    assert not alive and recovery.kept()


LATE_WATCHER = """
import select, time, logitlab
real = select.poll
class Late:
    def __init__(self):
        self.inner = real()
        self.register = self.inner.register
    def poll(self):
        self.inner.poll()
        time.sleep(0.3)
        return self.inner.poll()
select.poll = Late
logitlab.explore({'oak': 1, 'ash': 0})
time.sleep(0.6)
"""


def test_a_pipe_that_has_ended_is_not_taken_for_a_hang_up_on_quitting(tmp_path):
    """On a busy machine the thread that watches the terminal wakes late, when stdin is the pipe again."""
    (script := tmp_path / "late.py").write_text(LATE_WATCHER)
    with Terminal("sh", "-c", f"true | {sys.executable} {script}") as terminal:
        terminal.wait_for("oak")
        terminal.send("q")
        assert terminal.exit_code() == 0


def test_work_outlives_a_kill():
    with Terminal(LOGITLAB) as terminal:
        terminal.wait_for("grass")
        terminal.send("L")
        terminal.wait_for("3.10")
        deadline = time.monotonic() + PATIENCE
        while not list(state_folder().glob("*.json")):
            assert time.monotonic() < deadline
            terminal.read(0.1)
        terminal.child.kill(signal.SIGKILL)
        terminal.exit_code()
    with Terminal(LOGITLAB) as terminal:
        terminal.wait_for("Restore eight-words")
        terminal.send("\r")
        terminal.wait_for("Opened eight-words", "3.10")
