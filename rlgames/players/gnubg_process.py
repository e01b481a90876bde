"""A GNU Backgammon process of our own, reached through its external-player socket on loopback."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

import psutil

from rlgames.errors import InputError, RunError
from rlgames.parallel import raise_if_stopped

_HOST = "127.0.0.1"
_POLL_SECONDS = 0.05
_DEBIAN_FOLDER = "/usr/games"  # which is not on root's PATH
# It would listen for ever if we were killed. So a shell reads what to kill, and does so when its pipe closes.
_WATCHER = 'while read target; do targets="$targets $target"; done; kill -s KILL -- $targets'
_HAS_PROCESS_GROUPS = hasattr(os, "killpg")  # Windows has neither those nor that shell


def find_gnubg(program: str) -> str:
    folders = os.pathsep.join([os.environ.get("PATH", ""), _DEBIAN_FOLDER])
    if found := shutil.which(os.path.expanduser(program), path=folders):  # noqa: PTH111 (a Path drops "./")
        return found
    raise InputError(
        f"GNU Backgammon ({program}) was not found. Install it with `sudo apt-get install gnubg` or from "
        "https://www.gnu.org/software/gnubg, or give its path as the player's `program`."
    )


@contextmanager
def gnubg_command(program: str = "gnubg") -> Iterator[list[str]]:
    """The words that start it with no window and its default settings.

    It gets a folder for its preferences. It would otherwise make one in the user's home, and die if it cannot write
    there, or if another process that starts at the same moment makes it first.
    """
    with tempfile.TemporaryDirectory(prefix="rlgames-gnubg-") as folder:
        yield [find_gnubg(program), "--tty", "--quiet", "--no-rc", f"--prefsdir={folder}"]


class GnubgProcess(ExitStack):
    """The program may be a wrapper script. The engine is the process, among it and its descendants, that listens."""

    def __init__(self, program: str, plies: int, timeout: float, is_cubeful: bool = False) -> None:
        super().__init__()
        self._timeout = timeout
        try:
            self._start(program, plies, is_cubeful)
            self._engine, port = self._await_engine()
            self.callback(_kill, self._engine)
            self._watch(self._engine.pid)
            self._socket = self._connect(port)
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
                    self._check(deadline, "it gave no move")
                    continue
                if not received:
                    raise RunError("GNU Backgammon died, or closed its connection")
                reply += received
        except OSError as error:
            raise RunError(f"GNU Backgammon died: {error}") from None
        return reply.decode(errors="replace").strip()

    def cpu_seconds(self) -> float:
        try:
            times = self._engine.cpu_times()
        except psutil.NoSuchProcess:
            raise RunError("GNU Backgammon died") from None
        return times.user + times.system

    def _start(self, program: str, plies: int, is_cubeful: bool) -> None:
        self._watcher = self._spawn(["sh", "-c", _WATCHER]) if _HAS_PROCESS_GROUPS else None
        if self._watcher:
            self.callback(self._watcher.kill)
        self._process = self._spawn(self.enter_context(gnubg_command(program)))
        self.callback(self._kill_family)
        self._watch(-self._process.pid)  # its process group
        commands = (
            "set threads 1",
            "set jacoby off",
            f"set evaluation chequerplay evaluation plies {plies}",
            f"set evaluation chequerplay evaluation cubeful {'on' if is_cubeful else 'off'}",
            f"set evaluation cubedecision evaluation plies {plies}",
            "set evaluation cubedecision evaluation cubeful on",
            f"external {_HOST}:0",  # the system picks a free port as it binds, so no other process can get the same
        )
        assert self._process.stdin
        try:
            self._process.stdin.write("".join(f"{command}\n" for command in commands).encode())
        except OSError:
            raise RunError("GNU Backgammon died as it started") from None

    def _spawn(self, command: list[str]) -> subprocess.Popen[bytes]:
        """In a session of its own, so that Ctrl-C reaches only us."""
        silent = subprocess.DEVNULL
        return self.enter_context(
            subprocess.Popen(command, 0, stdin=subprocess.PIPE, stdout=silent, stderr=silent, start_new_session=True)
        )

    def _watch(self, target: int) -> None:
        if self._watcher and self._watcher.stdin:
            self._watcher.stdin.write(f"{target}\n".encode())

    def _family(self) -> list[psutil.Process]:
        if self._process.returncode is None:  # or else its number may be another's by now
            with suppress(psutil.NoSuchProcess):
                program = psutil.Process(self._process.pid)
                return [program, *program.children(recursive=True)]
        return []

    def _kill_family(self) -> None:
        """The group holds those whose parent has ended, and the family those that left the group."""
        family = self._family()
        with suppress(ProcessLookupError, PermissionError):  # macOS refuses a group of which only zombies are left
            if _HAS_PROCESS_GROUPS:
                os.killpg(self._process.pid, signal.SIGKILL)
        for member in family:
            _kill(member)

    def _await_engine(self) -> tuple[psutil.Process, int]:
        """The engine, and its port."""
        deadline = time.monotonic() + self._timeout
        while True:
            for member in self._family():
                with suppress(psutil.NoSuchProcess, psutil.AccessDenied):
                    for connection in member.net_connections("tcp4"):
                        if connection.status == psutil.CONN_LISTEN and connection.laddr[:1] == (_HOST,):
                            return member, connection.laddr[-1]
            self._check(deadline, "neither `program` nor a process that it started opened a port")
            time.sleep(_POLL_SECONDS)

    def _connect(self, port: int) -> socket.socket:
        try:
            connection = self.enter_context(socket.create_connection((_HOST, port), self._timeout))
        except OSError as error:
            raise RunError(f"GNU Backgammon took no connection: {error}") from None
        connection.settimeout(_POLL_SECONDS)
        return connection

    def _check(self, deadline: float, awaited: str) -> None:
        raise_if_stopped()
        if (status := self._process.poll()) is not None:
            raise RunError(f"GNU Backgammon died with status {status}")
        if time.monotonic() > deadline:
            raise RunError(
                f"GNU Backgammon did not answer within {self._timeout:g} seconds, the player's `timeout`: {awaited}"
            )


def _kill(process: psutil.Process) -> None:
    with suppress(psutil.NoSuchProcess):
        process.kill()
