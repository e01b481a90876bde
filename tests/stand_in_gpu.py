"""A stand-in for a CUDA device, so that whole commands run under CUDA's rules on a machine that has none.

It computes on the CPU, and marks the memory that would be the GPU's. As on a real one, an operation may not mix the two
kinds of memory, and numpy cannot see the GPU's. It counts the launches, the waits, the bytes read and written, and
the operations of matrix products.
"""

import threading
from collections import Counter
from contextlib import ExitStack, contextmanager, nullcontext
from unittest.mock import Mock, patch

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode, _disable_current_modes
from torch.utils._pytree import tree_leaves

from rlgames.compiled.on_tensors import ForEachRow
from rlgames.games.tensor_play import tensor_play
from rlgames.models import backend

GPU = torch.device("cuda", 0)
_GATHERS = {"index", "index_select", "embedding", "gather"}  # they read no more of their table than they write
_MAY_MIX = {"_has_compatible_shallow_copy_type", "copy_", "index", "index_put_"}
_WAITS = {torch.Tag.dynamic_output_shape, torch.Tag.data_dependent_output}
_call = threading.local()  # its `on_gpu` says where the tensors that a call makes from nothing belong


def _is_marked(tensor):
    with torch._C.DisableTorchFunction():
        return hasattr(tensor.untyped_storage(), "is_on_gpu")


def _marked(tensor):
    with torch._C.DisableTorchFunction():
        tensor.untyped_storage().is_on_gpu = True
    return tensor


def _tensors_in(values):
    return [each for each in tree_leaves(values) if isinstance(each, Tensor)]


def _is_cuda(device):
    return str(device).startswith("cuda")


class _Placement(TorchFunctionMode):
    """Answers where a tensor is, and moves it."""

    def __init__(self, counts):
        self._counts = counts

    def __torch_function__(self, call, _, arguments=(), keywords=None):
        keywords, name = dict(keywords or {}), call.__name__
        on_gpu = any(map(_is_marked, _tensors_in(arguments)))
        if name == "__get__" and on_gpu:
            answers = {"device": GPU, "is_cpu": False, "is_cuda": True}
            return answers[key] if (key := call.__self__.__name__) in answers else call(*arguments)
        if name in ("numpy", "__array__") and on_gpu:
            raise TypeError("numpy cannot see a tensor on cuda:0")
        if name in ("cpu", "to"):
            device, kind, *_ = ("cpu", None) if name == "cpu" else torch._C._nn._parse_to(*arguments[1:], **keywords)
            return self._sent(
                arguments[0].to(kind or arguments[0].dtype), on_gpu if device is None else _is_cuda(device)
            )
        if name in ("device", "_parse_to"):
            return call(*arguments, **keywords)
        if (device := keywords.get("device")) is not None:
            on_gpu, keywords["device"] = _is_cuda(device), "cpu" if _is_cuda(device) else device
        if name in ("tensor", "as_tensor", "new_tensor", "__deepcopy__"):
            with _disable_current_modes():
                made = call(*arguments, **keywords)
            return _marked(made) if on_gpu and name == "__deepcopy__" else self._sent(made, on_gpu)
        self._counts["waits"] += name == "tolist" and on_gpu
        with patch.object(_call, "on_gpu", on_gpu, create=True):
            return call(*arguments, **keywords)

    def _sent(self, tensor, to_gpu):
        if to_gpu == _is_marked(tensor):
            return tensor
        self._counts["waits"] += 1
        with _disable_current_modes():
            return _marked(tensor.clone()) if to_gpu else tensor.clone()


class _Operations(TorchDispatchMode):
    """Sees each kernel that torch would launch, also in the backward pass."""

    def __init__(self, counts):
        super().__init__()
        self._counts = counts

    def __torch_dispatch__(self, operation, _, arguments=(), keywords=None):
        with torch._C.DisableTorchFunction():
            name, inputs = operation.overloadpacket.__name__, _tensors_in((arguments, keywords))
            on_gpu = any(map(_is_marked, inputs)) if inputs else getattr(_call, "on_gpu", False)
            if on_gpu and name not in _MAY_MIX and any(each.dim() and not _is_marked(each) for each in inputs):
                raise RuntimeError(f"{operation} has tensors on both cuda:0 and cpu")
            result = operation(*arguments, **(keywords or {}))
            if on_gpu and not (name in _MAY_MIX and not _is_marked(inputs[0])):
                self._count(operation, name, inputs, [_marked(each) for each in _tensors_in(result)])
            return result

    def _count(self, operation, name, inputs, outputs):
        is_masked = any(each.dtype == torch.bool for each in inputs[1:])
        has_known_size = name == "repeat_interleave" or (name == "index" and not is_masked)  # as rlgames calls it
        self._counts["waits"] += bool(_WAITS & set(operation.tags)) and not has_known_size
        if not operation.is_view and "empty" not in name:
            read, written = [each.nbytes for each in inputs], sum(each.nbytes for each in outputs)
            if name in _GATHERS:
                read[0] = min(read[0], written)
            self._counts.update(launches=1, bytes=sum(read) + written)
        if name in ("mm", "addmm"):
            self._counts["operations"] += 2 * outputs[0].numel() * len(inputs[-1])


@contextmanager
def stand_in_gpu():
    """In this thread, and in those that start within the block. It gives the counts."""
    counts, run_thread, launch = Counter(), threading.Thread.run, ForEachRow.__call__

    @contextmanager
    def modes():
        with _Placement(counts), _Operations(counts):
            yield

    def launch_on_cpu(kernel, rows, *tensors):
        """Each tensor counts once in full, as if a cache held what neighbouring rows share."""
        assert len(set(map(_is_marked, tensors))) == 1, "a kernel has tensors on both cuda:0 and cpu"
        with torch._C.DisableTorchFunction(), _disable_current_modes():
            if _is_marked(tensors[0]):
                counts.update(
                    launches=1, bytes=sum(min(each.nbytes, each.untyped_storage().nbytes()) for each in tensors)
                )
            launch(kernel, rows, *tensors)

    cuda = {"is_available": lambda: True, "device_count": lambda: 1, "get_device_name": lambda: "a stand-in"}
    cuda |= {"is_current_stream_capturing": lambda: False}
    cuda |= {"default_generators": (generator := torch.Generator(),), "get_rng_state": lambda _: generator.get_state()}
    cuda |= {"set_rng_state": lambda state, _: generator.set_state(state)}
    streams = {"set_device": Mock(), "Stream": Mock(), "current_stream": Mock(), "stream": lambda _: nullcontext()}
    with ExitStack() as stack:
        stack.callback(tensor_play.cache_clear)
        stack.enter_context(patch.multiple(torch.cuda, **cuda, **streams))
        stack.enter_context(patch.object(threading.Thread, "run", modes()(run_thread)))
        stack.enter_context(patch.object(ForEachRow, "__call__", launch_on_cpu))
        stack.enter_context(patch("rlgames.training.selfplay.ways.has_gpu_compiler", lambda: True))
        stack.enter_context(patch.multiple(backend, _has_nvidia_card=lambda: True, _has_cuda_build=lambda: True))
        stack.enter_context(modes())
        yield counts
