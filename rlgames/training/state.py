"""All that a run needs to go on exactly where it was, and its file."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import torch
from numpy.typing import NDArray

from rlgames.compiled.streams import stream
from rlgames.errors import InputError
from rlgames.models.checkpoint import (
    checkpoint_path,
    checkpoints_of,
    load_network,
    network_from,
    save_network,
    weights_of,
)
from rlgames.models.network import ValueNetwork
from rlgames.models.tensor_files import read_tensors, write_tensors
from rlgames.parallel import thread_count
from rlgames.settings import changes_between
from rlgames.training.learner import Learner
from rlgames.training.selfplay import Samples
from rlgames.training.settings import TrainSettings, learning_keys, require_same_learning

STATE = "state.safetensors"
_KIND = "run state"
_WEIGHTS = "network/"


@dataclass
class Progress:
    games: int = 0  # played and learnt from
    cpu_seconds: float = 0.0  # of self-play and learning
    wall_seconds: float = 0.0  # of the whole loop, evaluation included: what `minutes` limits
    eval_cpu_seconds: float = 0.0
    eval_wall_seconds: float = 0.0
    evaluations: dict[str, Any] = field(default_factory=dict)  # the latest result for each opponent, with its `step`
    cut_off: int = 0  # games of self-play that reached the turn limit


@dataclass
class RunState:
    learner: Learner
    progress: Progress
    pending: Samples | None  # the round that was played while the last one was learnt
    recent: Samples | None = None  # the round that was learnt last, to test the network on; it is not stored

    def save(self, folder: Path, settings: TrainSettings) -> Path:
        """Write the state, and then the network alone as a checkpoint. Returns the checkpoint."""
        network, progress = self.learner.network, asdict(self.progress)
        tensors = {_WEIGHTS + name: array for name, array in weights_of(network).items()}
        if self.pending:
            tensors |= {"pending/after": self.pending.after, "pending/targets": self.pending.targets}
        records = {
            "config": settings.to_dict(),
            "progress": progress,
            "pending_games": self.pending.games if self.pending else 0,
            "pending_cut_off": self.pending.cut_off if self.pending else 0,
            "optimiser": _take_tensors(self.learner.optimiser.state_dict(), tensors),
        }
        write_tensors(folder / STATE, _KIND, tensors, records)
        path = checkpoint_path(folder, self.progress.games)
        save_network(path, network, settings.to_dict(), progress)
        return path

    @classmethod
    def fresh(cls, settings: TrainSettings, device: str) -> "RunState":
        """With random weights, or those of `init`."""
        if settings.init is None:
            network = ValueNetwork(settings.model, stream(settings.seed, "weights"))
        else:
            network = load_network(settings.init, settings.trusted)
            if changes := changes_between(network.settings.to_dict(), settings.model.to_dict()):
                raise InputError(f"init: {settings.init} has another model: its {changes}")
        return cls(Learner(network, settings.optim, device, thread_count(settings.threads)), Progress(), None)

    @classmethod
    def open(cls, folder: Path, settings: TrainSettings, device: str) -> "RunState":
        """The folder's state, or a fresh one if the run has saved nothing yet."""
        path = folder / STATE
        if not path.exists():
            if checkpoints_of(folder):
                raise InputError(f"resume: {path} is missing, and checkpoints alone cannot resume a run")
            return cls.fresh(settings, device)
        tensors, records = read_tensors(path, _KIND)
        try:
            stored = TrainSettings.from_dict(learning_keys(records["config"]))
            require_same_learning(stored.named_again(settings.trusted), settings)
            weights = {name.removeprefix(_WEIGHTS): tensors[name] for name in tensors if name.startswith(_WEIGHTS)}
            learner = Learner(
                network_from(settings.model, weights), settings.optim, device, thread_count(settings.threads)
            )
            learner.optimiser.load_state_dict(_put_tensors(records["optimiser"], tensors))
            games, cut_off = records["pending_games"], records.get("pending_cut_off", 0)
            pending = Samples(tensors["pending/after"], tensors["pending/targets"], games, cut_off) if games else None
            return cls(learner, Progress(**records["progress"]), pending)
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
        except (KeyError, TypeError, ValueError, AttributeError) as error:
            raise InputError(f"resume: {path} is damaged: {error!r}") from None


def _take_tensors(value: Any, tensors: dict[str, NDArray[Any]]) -> Any:
    """Make an optimiser's state fit JSON, by moving its tensors out. Their layout is noted, as it affects rounding."""
    if isinstance(value, torch.Tensor):
        name = f"optimiser/{len(tensors)}"
        tensors[name] = value.cpu().numpy()
        return {"tensor": name, "by_columns": value.dim() == 2 and not value.is_contiguous()}
    if isinstance(value, dict):
        return {"items": [[key, _take_tensors(item, tensors)] for key, item in value.items()]}
    return [_take_tensors(item, tensors) for item in value] if isinstance(value, list | tuple) else value


def _put_tensors(value: Any, tensors: dict[str, NDArray[Any]]) -> Any:
    if isinstance(value, dict) and "tensor" in value:
        tensor = torch.from_numpy(tensors[value["tensor"]]).clone()
        return tensor.T.contiguous().T if value["by_columns"] else tensor
    if isinstance(value, dict):
        return {key: _put_tensors(item, tensors) for key, item in value["items"]}
    return [_put_tensors(item, tensors) for item in value] if isinstance(value, list) else value
