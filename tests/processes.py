"""Real processes for tests of signals, ranks and locks, which start in a fraction of the usual time.

Importing torch and numba takes most of a short command. So where the system can fork, a server imports them once, and
each process is a fork of it. A test of what a new interpreter imports, or of how it ends, needs `subprocess` itself.
"""

import gc
import multiprocessing
import os
import runpy
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil

PATIENCE = 400  # seconds, which allow for compiling

_CONTEXT = multiprocessing.get_context("forkserver" if sys.platform == "linux" else "spawn")
_LIBRARIES = ("hydra", "numba.np.linalg", "numba.typed", "pandas", "pytorch_optimizer", "torch._dynamo")
_CONTEXT.set_forkserver_preload([*_LIBRARIES, "rlgames.api.series", "rlgames.api.training"])


class Process:
    """`rlgames WORDS`, or `python SCRIPT WORDS`, with the methods of a `Popen`. A `with` block leaves nothing running.

    It leads a session of its own, since a stopped process can bring SIGHUP on its whole group.
    """

    def __init__(self, *words, script=None, name="process", folder=".", variables=None):
        self._files = Path(f"{name}.out").resolve(), Path(f"{name}.err").resolve()
        for path in self._files:
            path.write_text("")
        script, environment = script and str(Path(script).resolve()), os.environ | (variables or {})
        arguments = (script, list(map(str, words)), Path(folder).resolve(), environment, self._files)
        self._process = _CONTEXT.Process(target=_run, args=arguments)
        self._process.start()
        self.pid = self._process.pid

    @property
    def out(self):
        return self._files[0].read_text("utf-8")

    @property
    def err(self):
        return self._files[1].read_text("utf-8")

    def poll(self):
        return self._process.exitcode

    def wait(self, timeout=PATIENCE):
        self._process.join(timeout)
        assert self.poll() is not None, f"it still runs:\n{self.out}{self.err}"
        return self.poll()

    def send_signal(self, number):
        os.kill(self.pid, number)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.poll() is None:
            with suppress(psutil.NoSuchProcess):
                for child in psutil.Process(self.pid).children(recursive=True):
                    child.kill()
            self._process.kill()
        self._process.join()


def all_succeed(processes):
    assert [process.wait() for process in processes] == [0] * len(processes), [process.err for process in processes]


def wait_until(condition, processes):
    """It is an error if one of the processes ends before the condition holds."""
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, [process.out for process in processes]
        assert all(process.poll() is None for process in processes), [process.err for process in processes]
        time.sleep(0.02)


def _run(script, words, folder, environment, files):
    import torch

    gc.freeze()
    torch.set_num_threads(1)
    if hasattr(os, "setsid"):
        os.setsid()
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    for stream, path in zip((sys.stdout, sys.stderr), files, strict=True):
        os.dup2(os.open(path, os.O_WRONLY | os.O_APPEND), stream.fileno())
        stream.reconfigure(encoding="utf-8", line_buffering=True)
    sys.argv = [script or "rlgames", *words]
    if script:
        runpy.run_path(script, run_name="__main__")
    else:
        runpy.run_module("rlgames", run_name="__main__")
