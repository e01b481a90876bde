"""Real processes that share a run, on 127.0.0.1."""

import socket
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec
from pathlib import Path

from tests.processes import Process, wait_until

LOOPBACK = {"GLOO_SOCKET_IFNAME": "lo", "MASTER_ADDR": "127.0.0.1"}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@contextmanager
def ranks(count, *words, script=None):
    """With no launcher, as on several machines: each follower has an empty folder of its own, `rank1` and so on."""
    shared = LOOPBACK | {"WORLD_SIZE": str(count), "MASTER_PORT": str(free_port()), "LOCAL_WORLD_SIZE": str(count)}
    with ExitStack() as stack:
        processes = []
        for rank in range(count):
            Path(folder := f"rank{rank}" if rank else ".").mkdir(exist_ok=True)
            variables = shared | {"RANK": str(rank), "LOCAL_RANK": str(rank)}
            process = Process("train", *words, script=script, name=f"rank{rank}", folder=folder, variables=variables)
            processes.append(stack.enter_context(process))
        yield processes


def torchrun(count, *words, restarts=0):
    launch = [f"--nproc-per-node={count}", f"--max-restarts={restarts}", "--master-addr=127.0.0.1"]
    launch += ["--local-addr=127.0.0.1", f"--master-port={free_port()}"]
    script = find_spec("torch.distributed.run").origin
    return Process(*launch, "-m", "rlgames", "train", *words, script=script, variables=LOOPBACK)


def wait_for_saves(processes, count=3):
    wait_until(lambda: len(list(Path().glob("**/checkpoints/*.safetensors"))) >= count, processes)
