"""Through a real sshd on loopback, and inside tmux."""

import os
import shlex
import socket
import subprocess
import time
from pathlib import Path

import pytest

from logitlab.experiment import recovery
from tests.terminal import LOGITLAB, PATIENCE, Terminal

pytestmark = pytest.mark.system


def eventually(condition):
    deadline = time.monotonic() + PATIENCE
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found


@pytest.fixture
def ssh(tmp_path):
    """The command that runs logitlab through a private sshd with throwaway keys."""
    for key in ("host", "user"):
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", tmp_path / key], check=True)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    (tmp_path / "known").write_text(f"[127.0.0.1]:{port} {(tmp_path / 'host.pub').read_text()}")
    (tmp_path / "sshd_config").write_text(
        f"ListenAddress 127.0.0.1:{port}\nHostKey {tmp_path}/host\nAuthorizedKeysFile {tmp_path}/user.pub\n"
        "PidFile none\nStrictModes no\nPasswordAuthentication no\n"
        "KbdInteractiveAuthentication no\nUsePAM yes\n"
    )
    if os.geteuid() == 0:
        Path("/run/sshd").mkdir(exist_ok=True)  # sshd's own privilege-separation folder
    log = tmp_path / "log"
    server = subprocess.Popen(["/usr/sbin/sshd", "-D", "-f", tmp_path / "sshd_config", "-E", log])
    try:
        eventually(lambda: log.exists() and "listening" in log.read_text())
        folders = [f"{name}={os.environ[name]}" for name in ("XDG_CONFIG_HOME", "XDG_STATE_HOME")]
        options = [
            "-F",
            "none",
            "-o",
            f"UserKnownHostsFile={tmp_path}/known",
            "-o",
            "IdentitiesOnly=yes",
            "-o",
            "BatchMode=yes",
        ]
        remote = shlex.join(["env", "LANG=C.UTF-8", *folders, LOGITLAB])
        yield ["ssh", "-t", *options, "-i", tmp_path / "user", "-p", port, "127.0.0.1", remote]
    finally:
        server.terminate()
        server.wait()


def test_over_ssh_no_key_is_lost_and_a_dropped_line_keeps_the_edits(ssh):
    with Terminal(*ssh) as terminal:
        terminal.wait_for("grass")
        terminal.send("+" * 100 + "\r7.5\r")
        terminal.wait_for("temperature 6.00", "7.50")
        terminal.child.kill(9)
    eventually(recovery.kept)
    with Terminal(*ssh) as terminal:
        terminal.wait_for("kept 1 unsaved experiment")
        terminal.send("\r")
        terminal.wait_for("temperature 6.00", "7.50")
        terminal.send("qq")
        assert terminal.exit_code() == 0


def test_inside_tmux_wide_tokens_line_up(tmp_path):
    (path := tmp_path / "tea.csv").write_text("token,logit\n茶,2\n🍵,1\ntea,0\n", "utf-8")
    tmux = ["tmux", "-u", "-S", str(tmp_path / "socket"), "-f", os.devnull]
    try:
        with Terminal(*tmux, "new", shlex.join([LOGITLAB, str(path)])) as terminal:
            terminal.wait_for("tea.csv", "? help")
            terminal.send("\x1b[C-")
            terminal.wait_for("2.10", "temperature 0.95", "(p = ")
            assert [terminal.screen.buffer[y][79].data for y in range(4, 7)] == ["│"] * 3
            terminal.resize(140, 40)
            terminal.wait_for("noise band")
            terminal.send("qq")
            assert terminal.exit_code() == 0
    finally:
        subprocess.run([*tmux, "kill-server"], capture_output=True)
