"""Run a compiled helper once for each row of some tensors: in a loop on the CPU, and with a thread for each on a GPU.

So the rules are written once, and their logic is tested with no GPU. For a GPU, numba-cuda compiles them.
"""

from collections.abc import Callable
from functools import cache, cached_property
from importlib.util import find_spec
from typing import Any

import torch
from torch import Tensor

from rlgames.compiled import simd
from rlgames.compiled.jit import inline, kernel
from rlgames.errors import RunError

_BLOCK = 128  # threads


def has_gpu_compiler() -> bool:
    return find_spec("numba_cuda") is not None


@cache
def _cuda() -> Any:
    from numba import cuda
    from numba.cuda.extending import register_model

    register_model(simd.VectorType)(simd.vector_model)
    cuda.config.CUDA_LOW_OCCUPANCY_WARNINGS = 0  # a run's last games are few
    return cuda


class ForEachRow:
    """A decorator of `step(row, *arrays)`, which is then called as `step(rows, *tensors)`. Rows run in any order."""

    def __init__(self, step: Callable[..., None]) -> None:
        self._step = step = inline(step)

        @kernel
        def loop(rows: int, arrays: Any) -> None:
            for row in range(rows):
                step(row, *arrays)

        self.cpu_kernel = loop

    @cached_property
    def gpu_kernel(self) -> Any:
        step, cuda = self._step, _cuda()

        def threads(rows: int, arrays: Any) -> None:
            row = cuda.grid(1)
            if row < rows:
                step(row, *arrays)

        return cuda.jit(threads)

    def __call__(self, rows: int, *tensors: Tensor) -> None:
        """On a GPU it joins torch's current stream, and does not wait."""
        device = tensors[0].device
        if device.type == "cpu":
            self.cpu_kernel(rows, tuple(tensor.numpy() for tensor in tensors))
        elif rows:
            try:
                self._launch(rows, tensors, device)
            except Exception as error:  # its compiler, its linker and the driver each have their own
                cause = str(error).strip().split("\n")[0] or type(error).__name__
                raise RunError(f"numba-cuda cannot run a kernel on {device}: {cause}. Give device=cpu.") from error

    def _launch(self, rows: int, tensors: tuple[Tensor, ...], device: torch.device) -> None:
        cuda = _cuda()
        with cuda.gpus[device.index]:
            stream = cuda.external_stream(torch.cuda.current_stream(device).cuda_stream)
            arrays = tuple(cuda.as_cuda_array(tensor, sync=False) for tensor in tensors)
            self.gpu_kernel[-(-rows // _BLOCK), _BLOCK, stream](rows, arrays)
