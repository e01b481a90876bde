"""How ranks find each other, and notice when one has gone silent. Both go through torch's key-value store."""

import os
import sys
import threading
import time
import uuid
from collections.abc import Sequence
from contextlib import suppress
from datetime import timedelta

from torch.distributed import DistStoreError, PrefixStore, Store, TCPStore, rendezvous  # type: ignore[attr-defined]

from rlgames.launch import Launch

MEETING_SECONDS = 300
SILENT_SECONDS = 30
_POLL_SECONDS = 0.05


def meet(launch: Launch) -> tuple[Store, Store]:
    """Wait for all ranks, and return two connections to a part of the store that is theirs alone.

    After a restart torchrun's store still holds the last ranks' addresses. So each follower asks under a new name, and
    the leader answers with a new prefix.
    """
    store, _, _ = next(rendezvous("env://", timeout=timedelta(seconds=MEETING_SECONDS)))
    store, name = PrefixStore("rlgames", store), uuid.uuid4().hex
    if launch.rank:
        store.set(f"asks/{launch.rank}", name)
        ours = PrefixStore(name := store.get(f"answer/{name}").decode(), store)
        ours.add("followers", 1)
        return ours, _another_connection(name)
    ours, deadline = PrefixStore(name, store), time.monotonic() + MEETING_SECONDS
    while ours.add("followers", 0) < launch.ranks - 1:
        if time.monotonic() > deadline:
            raise DistStoreError(f"not all had come after {MEETING_SECONDS} seconds")
        for key in (f"asks/{rank}" for rank in range(1, launch.ranks)):
            if store.check([key]):
                store.set(f"answer/{store.get(key).decode()}", name)
        time.sleep(_POLL_SECONDS)
    return ours, _another_connection(name)


def _another_connection(prefix: str) -> Store:
    """For the watchdog, since a call that waits on one connection holds up all others on it."""
    return PrefixStore(prefix, TCPStore(os.environ["MASTER_ADDR"], int(os.environ["MASTER_PORT"]), is_master=False))


class Watchdog:
    """Ends this process when a rank that it needs has fallen silent, as when a machine loses power or its network.

    No exception could do that, since the process may be waiting inside gloo or NCCL. A run's last save stays whole.
    """

    def __init__(self, store: Store, launch: Launch) -> None:
        watched = [0] if launch.rank else range(1, launch.ranks)
        self._store, self._rank, self._stopped = store, launch.rank, threading.Event()
        self._beats = dict.fromkeys(watched, 0)
        self._threads = [threading.Thread(target=work, daemon=True) for work in (self._beat, self._watch)]
        for thread in self._threads:
            thread.start()

    def stop(self) -> None:
        self._stopped.set()
        for thread in self._threads:
            thread.join(1)

    def _beat(self) -> None:
        """A call to the store can hang, so another thread does the watching."""
        with suppress(RuntimeError):  # without the store, all ranks are silent
            while not self._stopped.wait(1):
                self._store.add(f"beats/{self._rank}", 1)
                self._beats = {rank: self._store.add(f"beats/{rank}", 0) for rank in self._beats}

    def _watch(self) -> None:
        """It counts its own looks and not the clock's seconds, so that a job which is suspended whole can go on."""
        seen, looks = self._beats, dict.fromkeys(self._beats, 0)
        while not self._stopped.wait(1):
            before, seen = seen, self._beats
            looks = {rank: count + 1 if seen[rank] == before[rank] else 0 for rank, count in looks.items()}
            if silent := [rank for rank, count in looks.items() if count >= SILENT_SECONDS]:
                self._give_up(silent)

    def _give_up(self, silent: Sequence[int]) -> None:
        with suppress(OSError):
            print(
                f"rlgames: error: rank {self._rank} has had no word from rank {', '.join(map(str, silent))} for "
                f"{SILENT_SECONDS} seconds. The run can resume from its last save.",
                file=sys.stderr,
                flush=True,
            )
        os._exit(1)
