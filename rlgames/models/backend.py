"""Where networks run. Torch is imported only when that needs it."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from rlgames.errors import InputError
from rlgames.models.evaluator import Evaluator
from rlgames.models.settings import ModelSettings

if TYPE_CHECKING:
    from rlgames.models.network import ValueNetwork


@dataclass(frozen=True)
class Backend:
    device: str = "cpu"
    evaluator: str = "auto"

    @classmethod
    def choose(cls, device: str, evaluator: str, has_network: bool = True) -> "Backend":
        """Resolve the device `auto`, and refuse one that is not there."""
        if device == "auto":
            device = "cuda" if has_network and evaluator != "fused" and _has_cuda() else "cpu"
        if device != "cpu":
            device = _checked(device)
        if evaluator == "fused" and device != "cpu":
            raise InputError(f"evaluator: fused runs only on the CPU, and device is {device}")
        return cls(device if has_network else "cpu", evaluator)

    def evaluator_for(self, model: ModelSettings) -> str:
        """`auto` is the fused evaluator wherever that can run."""
        if self.evaluator == "fused" and model.own_code:
            raise InputError(f"evaluator: fused cannot run {' or '.join(model.own_code)}. Choose auto or torch.")
        return "fused" if self.evaluator != "torch" and self.device == "cpu" and not model.own_code else "torch"

    def freeze(self, network: "ValueNetwork") -> Evaluator:
        """An evaluator with a copy of the network's present weights."""
        from rlgames.models.fused import FusedEvaluator
        from rlgames.models.torch_evaluator import TorchEvaluator, torch_threads

        with torch_threads(1):
            is_fused = self.evaluator_for(network.settings) == "fused"
            return FusedEvaluator(network) if is_fused else TorchEvaluator(network, self.device)


def _has_cuda() -> bool:
    import torch

    return torch.cuda.is_available()


def _checked(device: str) -> str:
    import torch

    try:
        probe = torch.ones(1, device=device)
        probe.cpu()
    except Exception as error:  # each of torch's backends fails with a type of its own
        cause = str(error).strip().split("\n")[0].split(". ")[0]
        raise InputError(f"device: {device} is not available: {cause}") from None
    return "cpu" if probe.device.type == "cpu" else device
