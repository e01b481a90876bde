"""A Dask scheduler and its workers as separate processes, which touch no address but 127.0.0.1."""

import asyncio
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

HOST = "127.0.0.1"


class LoopbackCluster(ExitStack):
    def __init__(self, workers: int) -> None:
        super().__init__()
        self.scheduler = self._start()
        self.address = self._ready(self.scheduler)
        self.workers = [self._start(self.address) for _ in range(workers)]
        for worker in self.workers:
            self._ready(worker)

    def _start(self, *words: str) -> subprocess.Popen[str]:
        """In an empty folder of its own, where none of the client's relative paths lead anywhere."""
        folder = self.enter_context(tempfile.TemporaryDirectory())
        line = [sys.executable, str(Path(__file__).resolve()), *words]
        process = self.enter_context(subprocess.Popen(line, cwd=folder, stdout=subprocess.PIPE, text=True))
        self.callback(process.kill)
        return process

    def _ready(self, process: subprocess.Popen[str]) -> str:
        if not (address := process.stdout.readline().strip()):
            self.close()
            raise RuntimeError("Dask did not start")
        return address


async def _serve(scheduler: str | None) -> None:
    import dask
    from distributed import Scheduler, Worker
    from distributed.comm import inproc

    inproc.global_manager._ip = HOST  # or else Dask finds its address by a UDP connect to a public one
    dask.config.set({"temporary-directory": str(Path.cwd())})
    local = {"host": HOST, "port": 0, "dashboard": False, "dashboard_address": f"{HOST}:0"}
    async with Worker(scheduler, nthreads=1, **local) if scheduler else Scheduler(**local) as server:
        print(server.address, flush=True)
        await server.finished()


if __name__ == "__main__":
    asyncio.run(_serve(next(iter(sys.argv[1:]), None)))
