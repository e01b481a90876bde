"""Where networks run. Torch is imported only when that needs it."""

import runpy
import subprocess
import threading
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from importlib.metadata import distribution
from typing import TYPE_CHECKING, NamedTuple, TypeVar, cast

from rlgames.arrays import States
from rlgames.errors import InputError, RunError
from rlgames.models.evaluator import Evaluator

if TYPE_CHECKING:
    from rlgames.models.network import ValueNetwork
    from rlgames.models.stored import StoredNetwork

Network = TypeVar("Network", bound="StoredNetwork")

_FUSED_IS_FASTER = "the fused evaluator is faster there than the GPU"
_NO_CUDA_BUILD = "this build of torch has no CUDA. For the machine's NVIDIA GPU, install one from pytorch.org"
_LARGE = 1_000_000  # operations for a board
_AGREEMENT = 1e-3  # in a probability
_CATCHING = threading.Lock()  # two threads that catch warnings at once would leave them caught for good


class Route(NamedTuple):
    """Which evaluator runs a network."""

    evaluator: str
    reason: str = ""  # why that is torch, where the fused evaluator was open to it


@dataclass(frozen=True)
class Backend:
    device: str = "cpu"
    evaluator: str = "auto"
    keeps_fused: bool = False  # beside a GPU, the networks that can run fused on the CPU do so
    notice: str = field(default="", compare=False)  # why `auto` passed over a GPU

    @classmethod
    def choose(
        cls,
        device: str,
        evaluator: str,
        has_network: bool = True,
        why_cpu: Callable[[], str | None] = lambda: None,
        keeps_fused: bool = False,
    ) -> "Backend":
        """Resolve the device `auto`, and refuse one that is not there.

        `why_cpu` is asked only if `auto` finds a GPU. It gives any reason for which the work is better off without it.
        """
        if device == "auto":
            if not has_network or evaluator == "fused":
                return cls("cpu", evaluator)
            device, cause = _automatic(why_cpu)
            return cls(device, evaluator, device != "cpu", cause and _passed_over(cause))
        if device != "cpu":
            device = _checked(device)
        if evaluator == "fused" and device != "cpu":
            raise InputError(f"evaluator: fused runs only on the CPU, and device is {device}")
        return cls(device if has_network else "cpu", evaluator, keeps_fused and device != "cpu")

    @classmethod
    def for_fused(cls) -> "Backend":
        """What `device=auto` means where every network runs fused. No GPU wins that work, so torch is not asked."""
        if not _has_nvidia_card():
            return cls()
        return cls(notice=_passed_over(_FUSED_IS_FASTER if _has_cuda_build() else _NO_CUDA_BUILD))

    @property
    def for_learning(self) -> "Backend":
        """A network that learns on a device plays its training games there too."""
        return replace(self, keeps_fused=False)

    @property
    def kind(self) -> str:
        """Of the device, without its number."""
        return self.device.partition(":")[0]

    @property
    def is_only_torch(self) -> bool:
        """Whether the fused evaluator is ruled out, whatever the network."""
        return self.evaluator == "torch" or (self.device != "cpu" and not self.keeps_fused)

    @property
    def is_apple_gpu(self) -> bool:
        return self.kind == "mps"

    @property
    def allows_threads(self) -> bool:
        """Two threads on Apple's GPU can abort the process."""
        return not self.is_apple_gpu

    def route(self, network: "StoredNetwork") -> Route:
        """`auto` is the fused evaluator wherever that can run."""
        from rlgames.models.fused.form import form_of
        from rlgames.models.fused.table import NotFusable

        if self.is_only_torch:
            return Route("torch")
        try:
            form_of(self._on_cpu(network))
        except NotFusable as cause:
            if self.evaluator == "fused":
                name = " with ".join(network.own_code) or network.game.name
                raise InputError(f"evaluator: fused cannot run {name}, since {cause}. Choose auto or torch.") from None
            return Route("torch", str(cause))
        return Route("fused")

    def freeze(self, network: "ValueNetwork") -> Evaluator:
        """An evaluator with a copy of the network's present weights."""
        from rlgames.models.cube_head import FrozenCubeHead
        from rlgames.models.fused.evaluator import FusedEvaluator
        from rlgames.models.fused.form import plain_network
        from rlgames.models.fused.sparse_evaluator import SparseEvaluator
        from rlgames.models.stored import torch_threads
        from rlgames.models.torch_evaluator import TorchEvaluator

        evaluator: Evaluator
        with torch_threads(1):
            if self.route(network).evaluator == "fused":
                plain = plain_network(self._on_cpu(network))
                evaluator = SparseEvaluator(plain) if plain.table is None else FusedEvaluator(plain)
            else:
                evaluator = TorchEvaluator(network, self.device)
        if network.cube is not None:
            evaluator.cube_corrections = FrozenCubeHead(network.encoding, network.cube)
        return evaluator

    def _on_cpu(self, network: Network) -> Network:
        return network if self.device == "cpu" else network.frozen("cpu")

    def is_fused_on_trust(self, network: "StoredNetwork") -> bool:
        """Whether it is a user's model, which was found fit for the fused evaluator on some boards."""
        return bool(network.settings.own_code) and self.route(network).evaluator == "fused"

    def require_agreement(self, network: "StoredNetwork", after: States) -> None:
        """Hold a model that is fused on trust to the values that torch gives it on these boards."""
        if self.is_fused_on_trust(network):
            values = cast("ValueNetwork", network)
            fused, plain = (each.freeze(values).outcomes(after) for each in (self, Backend(self.device, "torch")))
            if (difference := abs(fused - plain).max()) > _AGREEMENT:
                raise RunError(
                    f"{' or '.join(network.settings.own_code)} was taken for a model that the fused evaluator can run, "
                    f"but now differs from it by {difference:.2g}. Train with evaluator=torch."
                )

    def speed_up_learning(self, network: "StoredNetwork") -> None:
        """Let a network that runs fused also learn with the first layer that goes straight from boards."""
        from rlgames.models.fused.sparse_layer import sparse_layer_for

        if self.route(network).evaluator == "fused":
            cast("ValueNetwork", network).fast_first_layer = sparse_layer_for(network)


def is_large(network: "StoredNetwork") -> bool:
    """Whether a GPU should run it faster than the CPU does, even if the host waits for every batch."""
    from torch.utils.flop_counter import FlopCounterMode

    from rlgames.games.batch import sample_afterstates

    if Backend().route(network).evaluator == "fused":  # its layers are dense, and the counter takes a second to start
        return 2 * sum(weights.numel() for weights in network.parameters()) >= _LARGE
    with FlopCounterMode(display=False) as counter:
        network.answers(sample_afterstates(network.game)[:1])
    return bool(counter.get_total_flops() >= _LARGE)


def is_available(device: str) -> bool:
    """Whether this machine can run a network on it."""
    try:
        Backend.choose(device, "auto")
    except InputError:
        return False
    return True


def _automatic(why_cpu: Callable[[], str | None]) -> tuple[str, str]:
    """The device, and the cause if there is a GPU that it is not."""
    import torch

    with _CATCHING, warnings.catch_warnings(record=True) as complaints:  # a driver's failure is only a warning
        warnings.simplefilter("always")
        is_visible = torch.cuda.is_available()
    if is_visible:
        cause = why_cpu()
        try:
            if not cause or torch.cuda.is_initialized():  # a run that will not use CUDA is spared its start
                _probe("cuda")
        except Exception as error:  # each of torch's backends fails with a type of its own
            cause = f"the GPU cannot be used: {_cause(error)}"
        return ("cpu", cause) if cause else ("cuda", "")
    if complaints:
        return "cpu", f"the GPU cannot be used: {_cause(complaints[0].message)}"
    if torch.backends.mps.is_available():
        return "cpu", "Apple's GPU (mps) can run neither SOAP nor two threads"
    return "cpu", _NO_CUDA_BUILD if _has_nvidia_card() and not _has_cuda_build() else ""


def _passed_over(cause: str) -> str:
    return f"device=auto uses the CPU, since {cause}."


def _has_cuda_build() -> bool:
    """It reads torch's `version.py` alone, and imports nothing."""
    return runpy.run_path(str(distribution("torch").locate_file("torch/version.py")))["cuda"] is not None


def _has_nvidia_card() -> bool:
    """Only a notice depends on it, so no command waits long for the driver."""
    try:
        return b"GPU 0" in subprocess.run(["nvidia-smi", "--list-gpus"], capture_output=True, timeout=2).stdout
    except (OSError, subprocess.TimeoutExpired):
        return False


def _checked(device: str) -> str:
    try:
        kind = _probe(device)
    except Exception as error:
        raise InputError(f"device: {device} is not available: {_cause(error)}") from None
    return "cpu" if kind == "cpu" else device


def _probe(device: str) -> str:
    """Run a layer there and wait for it, which needs the driver, kernels for the card, and memory. Returns its type."""
    import torch

    ones = torch.ones(8, 8, device=device)
    (ones @ ones).relu().cpu()
    return ones.device.type


def _cause(error: object) -> str:
    """The first sentence of torch's message."""
    return str(error).strip().split("\n")[0].split(". ")[0].rstrip(".") or type(error).__name__
