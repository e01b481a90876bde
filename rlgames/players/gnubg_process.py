"""A GNU Backgammon process of our own, reached through its external-player socket on loopback."""

import os
import shutil
import socket
import subprocess
import time
from contextlib import ExitStack

import psutil

from rlgames.errors import InputError, RunError
from rlgames.parallel import raise_if_stopped

_HOST = "127.0.0.1"
_POLL_SECONDS = 0.05
_DEBIAN_FOLDER = "/usr/games"  # which is not on root's PATH


def find_gnubg(program: str) -> str:
    folders = os.pathsep.join([os.environ.get("PATH", ""), _DEBIAN_FOLDER])
    if found := shutil.which(os.path.expanduser(program), path=folders):  # noqa: PTH111 (a Path drops "./")
        return found
    raise InputError(
        f"GNU Backgammon ({program}) was not found. Install it with `sudo apt-get install gnubg` or from "
        "https://www.gnu.org/software/gnubg, or give its path as the player's `program`."
    )


class GnubgProcess(ExitStack):
    def __init__(self, program: str, plies: int, timeout: float) -> None:
        super().__init__()
        self._timeout = timeout
        try:
            self._socket = self._connect(self._start(program, plies))
        except BaseException:
            self.close()
            raise

    def ask(self, question: str) -> str:
        """Send one line, and return the line that answers it."""
        deadline, reply = time.monotonic() + self._timeout, b""
        try:
            self._socket.sendall(f"{question}\n".encode())
            while not reply.endswith(b"\n"):
                try:
                    received = self._socket.recv(4096)
                except TimeoutError:
                    self._check(deadline)
                    continue
                if not received:
                    raise RunError("GNU Backgammon died, or closed its connection")
                reply += received
        except OSError as error:
            raise RunError(f"GNU Backgammon died: {error}") from None
        return reply.decode(errors="replace").strip()

    def cpu_seconds(self) -> float:
        times = psutil.Process(self._process.pid).cpu_times()
        return times.user + times.system

    def _start(self, program: str, plies: int) -> int:
        with socket.create_server((_HOST, 0)) as probe:
            port: int = probe.getsockname()[1]
        self._process = self._spawn([find_gnubg(program), "--tty", "--quiet", "--no-rc"])
        # It would listen for ever if we were killed, so a shell waits for our end of a pipe to close, and ends it.
        self._spawn(["sh", "-c", f"read _; kill -9 {self._process.pid}"])
        commands = (
            "set threads 1",
            "set jacoby off",
            f"set evaluation chequerplay evaluation plies {plies}",
            "set evaluation chequerplay evaluation cubeful off",
            f"external {_HOST}:{port}",
        )
        assert self._process.stdin
        try:
            self._process.stdin.write("".join(f"{command}\n" for command in commands).encode())
        except OSError:
            raise RunError("GNU Backgammon died as it started") from None
        return port

    def _spawn(self, command: list[str]) -> subprocess.Popen[bytes]:
        """In a session of its own, so that Ctrl-C reaches only us."""
        silent = subprocess.DEVNULL
        process = self.enter_context(
            subprocess.Popen(command, 0, stdin=subprocess.PIPE, stdout=silent, stderr=silent, start_new_session=True)
        )
        self.callback(process.kill)
        return process

    def _connect(self, port: int) -> socket.socket:
        deadline = time.monotonic() + self._timeout
        while True:
            try:
                connection = self.enter_context(socket.create_connection((_HOST, port), _POLL_SECONDS))
            except OSError:
                self._check(deadline)
                time.sleep(_POLL_SECONDS)
            else:
                return connection

    def _check(self, deadline: float) -> None:
        raise_if_stopped()
        if (status := self._process.poll()) is not None:
            raise RunError(f"GNU Backgammon died with status {status}")
        if time.monotonic() > deadline:
            raise RunError(f"GNU Backgammon did not answer within {self._timeout:g} seconds, the player's `timeout`")
