"""A program on a real pseudo-terminal, with an emulator to read its screen."""

import os
import select
import sys
import time
from contextlib import suppress
from pathlib import Path

import pexpect
import pyte

LOGITLAB = str(Path(sys.executable).with_name("logitlab"))
PATIENCE = 60  # a bound on hangs, not a measure of speed
ENVIRONMENT = {"TERM": "xterm-256color", "COLORTERM": "truecolor", "LANG": "C.UTF-8"}


class Terminal:
    def __init__(self, *command, size=(80, 24), **environment):
        inherited = {
            key: value
            for key, value in os.environ.items()
            if key not in ("NO_COLOR", "COLUMNS", "LINES", "LC_ALL")
        }
        self.screen = pyte.Screen(*size)
        self._stream = pyte.ByteStream(self.screen)
        self._fed = 0
        self.output = bytearray()
        self.started = time.perf_counter()
        self.child = pexpect.spawn(
            command[0],
            list(map(str, command[1:])),
            dimensions=size[::-1],
            env=inherited | ENVIRONMENT | environment,
        )
        self.child.delaybeforesend = None

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with suppress(pexpect.ExceptionPexpect):  # it has been killed, but a busy machine is slow to say so
            self.child.close(force=True)

    def send(self, keys):
        self.child.send(keys)

    def resize(self, columns, rows):
        self.screen.resize(rows, columns)
        self.child.setwinsize(rows, columns)

    def read(self, timeout):
        """Whatever comes first; empty after the timeout or at the end of the output."""
        if not select.select([self.child.child_fd], [], [], max(timeout, 0))[0]:
            return b""
        try:
            chunk = os.read(self.child.child_fd, 1 << 16)
        except OSError:
            return b""
        self.output += chunk
        return chunk

    def drain(self, quiet):
        while self.read(quiet):
            pass

    @property
    def text(self):
        self._stream.feed(bytes(self.output[self._fed :]))
        self._fed = len(self.output)
        # pyte's own `display` fails if the output so far ends on half of a wide character.
        rows = (self.screen.buffer[y] for y in range(self.screen.lines))
        return "\n".join("".join(row[x].data for x in range(self.screen.columns)) for row in rows)

    def wait_for(self, *wanted):
        deadline = time.monotonic() + PATIENCE
        while not all(each in self.text for each in wanted):
            waiting = self.read(0.05) or self.child.isalive()
            assert waiting and time.monotonic() < deadline, f"{wanted} never came:\n{self.text}"
        return self.text

    def exit_code(self):
        deadline = time.monotonic() + PATIENCE
        while self.read(0.05) or self.child.isalive():
            assert time.monotonic() < deadline, f"it is still running:\n{self.text}"
        return self.child.exitstatus
