"""The connection between the ranks. Text goes through gloo, and so do tensors unless they are on GPUs.

It uses only collectives on tensors, since those on objects unpickle what they receive.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any, TypeVar

import torch
import torch.distributed as dist
from torch import Tensor

from rlgames.errors import InputError, RunError
from rlgames.launch import Launch
from rlgames.training.distributed.messages import Message, decode, encode
from rlgames.training.distributed.rendezvous import Watchdog, meet
from rlgames.training.workers import LostRankError

Own = TypeVar("Own")

_NO_TIMEOUT = timedelta(days=365)  # followers wait out matches of any length. The watchdog notices a lost rank
_CLAIMS = "claims"


class Link:
    def __init__(self, launch: Launch) -> None:
        self.launch, self.rank, self.ranks = launch, launch.rank, launch.ranks
        self._device, self.is_broken = "cpu", False
        self._gpu_group: dist.ProcessGroup | None = None
        try:
            self._store, for_watchdog = meet(launch)
            self._watchdog = Watchdog(for_watchdog, launch)
            dist.init_process_group(
                "gloo", store=self._store, rank=self.rank, world_size=self.ranks, timeout=_NO_TIMEOUT
            )
        except (RuntimeError, ValueError) as error:
            raise RunError(f"rank {self.rank} could not join the others: {str(error).splitlines()[0]}") from None

    def close(self) -> None:
        """The leader first sends None, which dismisses the followers."""
        try:
            if not self.is_broken:
                if not self.rank:
                    self._broadcast(None)
                with self._talking():
                    dist.barrier()
                dist.destroy_process_group()
        finally:
            self._watchdog.stop()

    def require_gpus(self) -> None:
        """On this rank's machine."""
        if (gpus := torch.cuda.device_count()) < self.launch.local_ranks:
            raise InputError(
                f"device: each rank needs its own GPU, and this machine has {gpus} for {self.launch.local_ranks} "
                "ranks. Start fewer ranks, or give device=cpu."
            )
        if not dist.is_nccl_available():
            raise InputError("device: ranks on GPUs need NCCL, which this build of torch lacks. Give device=cpu.")

    def use_device(self, device: str) -> None:
        """For tensors from now on: the CPU, or this rank's own GPU. All ranks call it at the same point."""
        if device != "cpu" and self._gpu_group is None:
            torch.cuda.set_device(torch.device(device).index or 0)
            with self._talking():
                self._gpu_group = dist.new_group(backend="nccl")
        self._device = device

    def ask(self, order: Any, meanwhile: Callable[[], Own]) -> tuple[Own, list[Any]]:
        """On the leader: send an order, do its own part, and wait for the answers. An error among them is raised."""
        with self._talking():
            self._store.set(_CLAIMS, "0")
        self._broadcast(order)
        try:
            own = meanwhile()
        finally:
            answers = [] if self.is_broken else self._gather()
        for rank, answer in enumerate(answers, 1):
            if isinstance(answer, InputError | RunError):
                raise type(answer)(f"{answer} (on rank {rank})")
        return own, answers

    def next_order(self) -> Any:
        return self._broadcast(None)

    def answer(self, value: Any) -> None:
        message = encode(value, self._device)
        with self._talking():
            dist.send(message.sizes, 0)
            dist.send(message.text, 0)
            if len(message.block):
                dist.send(message.block, 0, self._group)

    def claim(self) -> int:
        """A number that no other thread of any rank gets. They count from 0 after each order."""
        with self._talking():
            return self._store.add(_CLAIMS, 1) - 1

    def add_on_leader(self, numbers: Tensor) -> None:
        """In place. What is left in a follower's tensor means nothing."""
        with self._talking():
            dist.reduce(numbers, 0, group=self._group)

    def copy_from_leader(self, numbers: Tensor) -> None:
        with self._talking():
            dist.broadcast(numbers, 0, self._group)

    @contextmanager
    def in_lockstep(self) -> Iterator[None]:
        """For work in which the ranks wait for each other. After an error there, no message would reach the others."""
        try:
            yield
        except BaseException:
            self.is_broken = True
            raise

    @property
    def _group(self) -> "dist.ProcessGroup | None":
        return None if self._device == "cpu" else self._gpu_group

    def _broadcast(self, value: Any) -> Any:
        """The leader's value, on every rank."""
        message = encode(value, self._device)
        with self._talking():
            dist.broadcast(sizes := message.sizes, 0)
            if self.rank:
                message = Message.room_for(sizes, self._device)
            dist.broadcast(message.text, 0)
            if len(message.block):
                self.copy_from_leader(message.block)
            return decode(message) if self.rank else value

    def _gather(self) -> list[Any]:
        """The followers' answers."""
        answers = []
        with self._talking():
            for rank in range(1, self.ranks):
                dist.recv(sizes := torch.zeros(2, dtype=torch.int64), rank)
                message = Message.room_for(sizes, self._device)
                dist.recv(message.text, rank)
                if len(message.block):
                    dist.recv(message.block, rank, self._group)
                answers.append(decode(message))
        return answers

    @contextmanager
    def _talking(self) -> Iterator[None]:
        if self.is_broken:
            raise LostRankError("an earlier error has cut the connection between the ranks. Launch them again.")
        try:
            with self.in_lockstep():
                yield
        except RunError:
            raise
        except RuntimeError as error:
            raise LostRankError(
                f"rank {self.rank} has lost another rank, which was killed, or has failed, or cannot be reached."
            ) from error
